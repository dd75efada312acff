package state

import (
	"fmt"
	"strings"

	"headrace/core/random"
)

// A Pipeline is what a state needs to know of the steps that shape a dataset's output, in order.
type Pipeline []PipelineStep

// A PipelineStep is one of them. Only a source has a Listing or Values.
type PipelineStep struct {
	Name        string // For errors.
	Identity    string // Its name, and the arguments that shape the output.
	Adjustable  Adjustable
	Listing     *Listing
	Values      Sampler
	ValuesFreed bool // The host may have freed them, so they cannot be sampled.
}

// Describe returns the part of each Step that is the same in every run.
func (p Pipeline) Describe() []Step {
	steps, room := make([]Step, len(p)), mostSizesBytes
	for i, step := range p {
		if steps[i].Identity = abridge(step.Identity); step.Listing != nil {
			steps[i].Files, steps[i].Sizes = step.Listing.Summary, step.Listing.sizes(&room)
		}
		if len(step.Identity) > longestIdentity {
			steps[i].Argument = step.Adjustable.Value
		}
	}
	return steps
}

const longestIdentity = 160

// abridge keeps states small, and still tells long identities apart.
func abridge(identity string) string {
	if len(identity) <= longestIdentity {
		return strings.ToValidUTF8(identity, "")
	}
	return fmt.Sprintf("%s... #%016x", strings.ToValidUTF8(identity[:longestIdentity], ""), random.HashText(identity))
}

const cure = "A state resumes only the pipeline and files that saved it; use set_epoch() to start an epoch afresh."

// CheckSteps says how saved steps differ from now, which Describe gave.
func (p Pipeline) CheckSteps(saved, now []Step) error {
	for i := range max(len(now), len(saved)) {
		was, is := stepAt(saved, i), stepAt(now, i)
		// Files come first, since other files may be why a reader's type is another.
		if was.Files != is.Files && was.Files.Count > 0 && is.Files.Count > 0 {
			return p.filesChanged(i, p[i].Listing.changesSince(&was))
		}
		if was.Identity != is.Identity || was.Files != is.Files {
			return refuse("%s. %s", wordDifference(i, was.Identity, is.Identity), cure)
		}
	}
	return nil
}

func wordDifference(step int, was, is string) string {
	return fmt.Sprintf("step %d was %s when the state was saved, and is now %s", step+1, was, is)
}

func (p Pipeline) filesChanged(step int, how string) error {
	return refuse("the files of step %d, %s, have changed since the state was saved: %s. %s", step+1, p[step].Name, how, cure)
}

func stepAt(steps []Step, i int) Step {
	if i < len(steps) {
		return steps[i]
	}
	return Step{Identity: "absent"}
}

// CheckSeed is for a pipeline that draws from a seed which it was given.
func CheckSeed(saved, now int64) error {
	if saved != now {
		return refuse("the seed was %d when the state was saved, and is now %d. %s", saved, now, cure)
	}
	return nil
}

// CheckRanks refuses steps that cannot serve this rank. They are from mid-epoch, and have passed CheckSteps.
// fixedWorld is why a position holds only among as many ranks, if it does. perRank names the step after
// which each rank has a position of its own.
func CheckRanks(saved, now []Step, fixedWorld, perRank string) error {
	for i, is := range now {
		switch was := saved[i]; {
		case is.Lanes > 0:
			if err := checkLanes(was, is); err != nil {
				return err
			}
		case was.World != is.World && fixedWorld != "":
			return refuse("the state was saved with a world_size of %d, which is now %d. This pipeline cannot go on "+
				"in mid-epoch on another number of ranks, because %s. Resume on %d, or use set_epoch() to start an epoch afresh.",
				was.World, is.World, fixedWorld, was.World)
		case was.Rank != nil && is.Rank != nil && *was.Rank != *is.Rank:
			return refuse("the state is that of rank %d, and this is rank %d. After %s, each rank has a position of "+
				"its own: save one state per rank, and give each rank its own.", *was.Rank, *is.Rank, perRank)
		}
	}
	return nil
}
