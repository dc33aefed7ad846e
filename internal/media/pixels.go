package media

import (
	"fmt"

	"upres/internal/frame"
)

// rawDepth is the least depth that holds the given one and that every ffmpeg has in all layouts.
func rawDepth(depth int) int {
	for _, raw := range []int{8, 10, 12} {
		if depth <= raw {
			return raw
		}
	}
	return 16
}

// rawFormat gives ffmpeg's name for a format, and NUT's.
func rawFormat(f frame.Format) (name, fourcc string) {
	if f.Layout == frame.RGB {
		if f.Depth == 8 {
			return "rgb24", "RGB\x18"
		}
		return "rgb48le", "RGB\x30"
	}
	layout := map[frame.Layout]struct {
		name, fourcc string
		subsampling  byte
	}{
		frame.YUV420: {"yuv420p", "I420", 11},
		frame.YUV422: {"yuv422p", "Y42B", 10},
		frame.YUV444: {"yuv444p", "444P", 0},
	}[f.Layout]
	if f.Depth == 8 {
		return layout.name, layout.fourcc
	}
	return fmt.Sprintf("%s%dle", layout.name, f.Depth), string([]byte{'Y', '3', layout.subsampling, byte(f.Depth)})
}

func rangeName(f frame.Format) string {
	if f.FullRange || f.Layout == frame.RGB {
		return "pc"
	}
	return "tv"
}
