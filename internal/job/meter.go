package job

import (
	"upres/internal/pipeline"
)

// meter turns the figures of a video's runs through the pipeline into its Progress.
type meter struct {
	task   *task
	before Progress // the run in hand
	advice string   // given once, if the sink proves the limit
}

func (t *task) newMeter(v video, advice string) *meter {
	m := &meter{t, Progress{Input: t.Input, Frames: t.Resumed, Resumed: t.Resumed, Total: v.clip.Frames}, advice}
	t.Progress(m.before)
	return m
}

func (m *meter) observe(s pipeline.Stats) {
	p := m.before
	p.Frames, p.Elapsed, p.EncoderBound = p.Frames+s.Frames, p.Elapsed+s.Elapsed, s.SinkBound()
	if p.EncoderBound && m.advice != "" {
		m.task.options.Notify(m.advice)
		m.advice = ""
	}
	m.task.Progress(p)
}

// add counts a finished run.
func (m *meter) add(s pipeline.Stats) {
	m.before.Frames += s.Frames
	m.before.Elapsed += s.Elapsed
	m.task.Computed += s.Computed
}
