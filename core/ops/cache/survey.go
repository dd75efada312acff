package cache

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"headrace/arrowio/column"
	"headrace/arrowio/storage"
	"headrace/core"
	"headrace/core/diskcache"
	"headrace/core/ops"
)

// A survey is what a cache's input depends on at one moment. The host's function answers a
// surveyRequest with all of it but the files' contents. docs/internals/plans.md specifies both.
type survey struct {
	Values   map[string]string `json:"values"`   // A digest of each.
	Constant map[string]bool   `json:"constant"` // The values that no function can have changed.
	Opaque   bool              `json:"opaque"`   // A function may depend on what is neither surveyed nor recorded.
	Plain    bool              `json:"plain"`    // No function depends on more than the fingerprint holds.
	Clock    bool              `json:"clock"`    // A function seems to ask for the time, or which process it is in.

	Names   []string `json:"names"`   // Text in the functions' lists that may name files,
	Folders []string `json:"folders"` // and the folders that the functions know of.
}

type surveyRequest struct {
	Stored []string `json:"stored"` // The names of the entry's values.
	Paths  bool     `json:"paths"`  // Whether Names and Folders are wanted.
}

// sourceSampling finds most files that were replaced by a copy which kept its time.
var sourceSampling = storage.Sampling{Files: 64, Pieces: 4, PieceBytes: 16 << 10}

func (p *diskPass) survey(paths bool) (now survey, err error) {
	now = survey{Values: map[string]string{}, Constant: map[string]bool{}, Plain: p.Function == nil}
	if p.Function != nil {
		if err = p.ask(surveyRequest{slices.Sorted(maps.Keys(p.entry.Values)), paths}, &now); err != nil {
			return now, err
		}
	}
	for i, n := range ops.SourcesOfFiles(p.scope.Node) {
		if digest := n.Listing.LocalDigest(p.scope.Context, sourceSampling); digest != "" {
			name := fmt.Sprintf("source %d, %s: the files' contents", i+1, n.Name)
			now.Values[name], now.Constant[name] = digest, true
		}
	}
	return now, nil
}

func (p *diskPass) ask(request surveyRequest, answer *survey) error {
	worker := p.scope.StartWorker(p.Function.Slot)
	defer worker.Stop()
	text, _ := json.Marshal(request) // It holds only strings and a bool.
	worker.Submit(core.Task{Elements: 1, Args: column.FromStrings(p.scope.Memory, column.String, [][]byte{text})})
	reply, err := worker.Await()
	defer reply.Release()
	switch {
	case err != nil:
		return err
	case reply.Failure != nil:
		return core.Errorf(core.PlanError, "cache: the functions before it cannot be fingerprinted: %s", reply.Failure.Message)
	case reply.Rows.Len != 1 || reply.Rows.Type.Kind != column.String || json.Unmarshal(reply.Rows.BytesAt(0), answer) != nil ||
		answer.Values == nil || answer.Constant == nil:
		return core.Errorf(core.PlanError, `cache: its "function" must return one JSON object, as a string.`)
	}
	return nil
}

// startRecording makes the steps that are opened in the pass's scope report what they read.
func (p *diskPass) startRecording() {
	var known [][]storage.File
	for _, n := range ops.SourcesOfFiles(p.scope.Node) {
		known = append(known, n.Listing.Files)
	}
	p.scope.Context, p.reads = diskcache.WithRecorder(p.scope.Context, p.disk.root, known)
}

// guessReads makes up for the files that native code opens, where the host cannot see it.
func (p *diskPass) guessReads() error {
	if p.Function == nil || p.transparent {
		return nil
	}
	now, err := p.survey(true)
	if err == nil && now.Opaque {
		p.reads.Guess(p.scope.Context, now.Folders, now.Names)
	}
	return err
}
