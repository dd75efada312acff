package transform

import (
	"cmp"
	"fmt"

	"headrace/core"
	"headrace/core/expr"
	"headrace/core/media/image/mix"
	"headrace/core/traits"
)

// MixUp blends each image of a batch with the one before it, as torchvision does. Its position is its input's.
type MixUp struct {
	Mixing
	Alpha float64 `json:"alpha"`
}

// Describe implements core.Op.
func (m *MixUp) Describe(n *core.Node) error {
	n.Identify("alpha=%v", m.Alpha)
	m.mixupAlpha = m.Alpha
	return cmp.Or(checkAlpha("alpha", m.Alpha), m.describe(n))
}

// CutMix pastes a box from the image before it into each image of a batch, as torchvision does. Its position is its
// input's.
type CutMix struct {
	Mixing
	Alpha  float64 `json:"alpha"`
	Layout string  `json:"layout"`
}

// Describe implements core.Op.
func (m *CutMix) Describe(n *core.Node) error {
	n.Identify("alpha=%v, layout=%q", m.Alpha, m.Layout)
	m.cutmixAlpha, m.cutmixChance, m.layout = m.Alpha, 1, m.Layout
	return cmp.Or(checkAlpha("alpha", m.Alpha), m.describe(n))
}

// MixUpOrCutMix chooses one of the two for each batch, and pairs its images from the two ends, as timm does. Its
// position is its input's.
type MixUpOrCutMix struct {
	Mixing
	MixUpAlpha  float64 `json:"mixup_alpha"`
	CutMixAlpha float64 `json:"cutmix_alpha"`
	SwitchProb  float64 `json:"switch_prob"`
	Layout      string  `json:"layout"`
}

// Describe implements core.Op.
func (m *MixUpOrCutMix) Describe(n *core.Node) error {
	n.Identify("mixup_alpha=%v, cutmix_alpha=%v, switch_prob=%v, layout=%q", m.MixUpAlpha, m.CutMixAlpha, m.SwitchProb, m.Layout)
	m.mixupAlpha, m.cutmixAlpha, m.cutmixChance, m.layout, m.pairing = m.MixUpAlpha, m.CutMixAlpha, m.SwitchProb, m.Layout, mix.Opposite
	// In timm, an alpha of 0 leaves that method out.
	alpha := max(m.MixUpAlpha, m.CutMixAlpha)
	if m.MixUpAlpha == 0 {
		m.mixupAlpha, m.cutmixChance = alpha, 1
	} else if m.CutMixAlpha == 0 {
		m.cutmixAlpha, m.cutmixChance = alpha, 0
	}
	return cmp.Or(checkAlpha("mixup_alpha", m.mixupAlpha), checkAlpha("cutmix_alpha", m.cutmixAlpha),
		checkShare("switch_prob", m.SwitchProb), m.describe(n))
}

func checkAlpha(name string, alpha float64) error {
	if alpha < 1e-6 || alpha > 1e6 {
		return fmt.Errorf("%s is %v; it must be from 1e-6 to 1e6. To mix only some batches, pass p=", name, alpha)
	}
	return nil
}

func checkShare(name string, share float64) error {
	if share < 0 || share > 1 {
		return fmt.Errorf("%s is %v; it must be from 0 to 1", name, share)
	}
	return nil
}

// Traits implements core.Op.
func (*Mixing) Traits() traits.Set {
	return traits.Set{Flow: traits.OneToOne, Ranks: traits.InLockstep, Split: traits.SplitAnywhere, KeepsBatches: true}
}

// mixImages mixes one batch in place, and returns the weight that each image keeps. Saved states depend on what it
// draws, and in what order.
func (m *Mixing) mixImages(g expr.Generator, images mix.Batch, layout mix.Layout) (weight float64) {
	if g.Uniform(0, 1) >= m.P {
		return 1
	}
	if g.Uniform(0, 1) < m.cutmixChance {
		box, left := mix.DrawBox(&g, layout, mix.DrawWeight(&g, m.cutmixAlpha))
		images.Paste(layout, box)
		return left
	}
	weight = mix.DrawWeight(&g, m.mixupAlpha)
	images.Blend(weight)
	return weight
}
