package checkpoint

import (
	"encoding/json"
	"io"
)

const safetensorsLengthBytes = 8

// isSafetensors wants the length's upper half to be zero, which no text has.
func isSafetensors(head []byte) bool {
	return len(head) > safetensorsLengthBytes && head[safetensorsLengthBytes] == '{' && le.Uint32(head[4:]) == 0
}

func readSafetensors(source *io.SectionReader) (dict, error) {
	var length [safetensorsLengthBytes]byte
	if _, err := io.ReadFull(source, length[:]); err != nil {
		return nil, damaged(err)
	}
	headerBytes := int64(le.Uint32(length[:]))
	dataStart := safetensorsLengthBytes + headerBytes
	if dataStart > source.Size() {
		return nil, damaged(io.ErrUnexpectedEOF)
	}
	if headerBytes > maxIndexBytes {
		return nil, tooLarge("the list of tensors is")
	}
	var header map[string]json.RawMessage
	if err := json.NewDecoder(io.LimitReader(source, headerBytes)).Decode(&header); err != nil {
		return nil, damaged(err)
	}
	delete(header, "__metadata__")

	data := io.NewSectionReader(source, dataStart, source.Size()-dataStart)
	state := dict{}
	for name, description := range header {
		tensor, err := safetensor(name, description, data)
		if err != nil {
			return nil, err
		}
		state.set(name, tensor)
	}
	return state, nil
}

func safetensor(name string, description json.RawMessage, data *io.SectionReader) (*Tensor, error) {
	var entry struct {
		Type    string   `json:"dtype"`
		Shape   []int64  `json:"shape"`
		Offsets [2]int64 `json:"data_offsets"`
	}
	if err := json.Unmarshal(description, &entry); err != nil {
		return nil, damagedf("the description of %.80q is malformed", name)
	}
	begin, end := entry.Offsets[0], entry.Offsets[1]
	if begin < 0 || end < begin {
		return nil, damagedf("%.80q has the offsets %d to %d", name, begin, end)
	}
	if end > data.Size() {
		return nil, damaged(io.ErrUnexpectedEOF)
	}
	kind, known := elementKinds[entry.Type]
	if !known {
		// Still indexed, so that an fp8 diffusion model is called a diffusion model.
		return newTensor(&storage{kind: elementKind{name: entry.Type}, length: maxElements}, 0, entry.Shape, nil)
	}
	tensor, err := newTensor(&storage{kind: kind, length: (end - begin) / kind.size, read: readRange(data, begin)}, 0, entry.Shape, nil)
	if err == nil && tensor.length*kind.size != end-begin {
		return nil, damagedf("%.80q has %d bytes, which does not fit its shape %v", name, end-begin, entry.Shape)
	}
	return tensor, err
}
