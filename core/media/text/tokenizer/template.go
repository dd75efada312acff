package tokenizer

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// A piece is a part of the result: one of the texts, or special tokens.
type piece struct {
	text   int // 0 or 1, or noText.
	ids    []int32
	typeID int32
}

const noText = -1

// templates is what every post-processor comes to: the pieces for one text, and for a pair.
type templates struct{ single, pair []piece }

// parseTemplates reads the "post_processor" of a tokenizer.json.
func parseTemplates(raw json.RawMessage) (templates, error) {
	found, err := parseProcessor(raw)
	switch {
	case err != nil:
		return templates{}, err
	case len(found) > 1:
		return templates{}, errors.New("a Sequence in which several steps add tokens is not supported")
	case len(found) == 1:
		return found[0], nil
	}
	return templates{single: []piece{{}}, pair: []piece{{}, {text: 1, typeID: 1}}}, nil
}

// parseProcessor returns a template for each step that has one.
func parseProcessor(raw json.RawMessage) (found []templates, _ error) {
	if absent(raw) {
		return nil, nil
	}
	var p processor
	var head struct{ Type string }
	if json.Unmarshal(raw, &head) != nil {
		return nil, fmt.Errorf("%.60s is not a post-processor", raw)
	} else if !slices.Contains(processorTypes, head.Type) {
		return nil, fmt.Errorf("the type %.60q is not supported; these are: %q", head.Type, processorTypes[1:])
	} else if err := decodeStrictly(raw, &p); err != nil {
		return nil, err
	}
	// Old files have no types, so Hugging Face goes by the keys.
	switch {
	case p.Sep != nil && p.Cls != nil:
		return []templates{p.around()}, nil
	case p.Single != nil && p.Pair != nil:
		single, err := p.pieces(p.Single, "A")
		pair, errOfPair := p.pieces(p.Pair, "A", "B")
		return []templates{{single, pair}}, errors.Join(err, errOfPair)
	case p.Processors != nil:
		for _, inner := range p.Processors {
			more, err := parseProcessor(inner)
			if err != nil {
				return nil, err
			}
			found = append(found, more...)
		}
		return found, nil
	case p.Type == "ByteLevel": // It changes only offsets.
		return nil, nil
	}
	return nil, fmt.Errorf("%.60s lacks some of its keys", raw)
}

var processorTypes = []string{"", "TemplateProcessing", "BertProcessing", "RobertaProcessing", "ByteLevel", "Sequence"}

// A processor has the keys of all the types.
type processor struct {
	Type       string            `json:"type"`
	Processors []json.RawMessage `json:"processors"`

	Sep            *namedID `json:"sep"`
	Cls            *namedID `json:"cls"`
	TrimOffsets    *bool    `json:"trim_offsets"`
	AddPrefixSpace *bool    `json:"add_prefix_space"`
	UseRegex       *bool    `json:"use_regex"`

	Single        []writtenPiece `json:"single"`
	Pair          []writtenPiece `json:"pair"`
	SpecialTokens map[string]struct {
		ID     string   `json:"id"`
		IDs    []int32  `json:"ids"`
		Tokens []string `json:"tokens"`
	} `json:"special_tokens"`
}

type writtenPiece struct {
	Sequence, SpecialToken *struct {
		ID     string `json:"id"`
		TypeID int32  `json:"type_id"`
	}

	// Version 2.0 has these instead.
	Seq    string  `json:"seq"`
	IDs    []int32 `json:"ids"`
	TypeID int32   `json:"type_id"`
}

// A namedID is written as ["[SEP]", 102].
type namedID int32

// UnmarshalJSON implements json.Unmarshaler.
func (n *namedID) UnmarshalJSON(text []byte) error {
	var parts []json.RawMessage
	if json.Unmarshal(text, &parts) != nil || len(parts) != 2 || json.Unmarshal(parts[1], (*int32)(n)) != nil || *n < 0 {
		return fmt.Errorf("%.60s is not a token and its id", text)
	}
	return nil
}

// around returns the templates of BertProcessing, or of RobertaProcessing, which has two more keys.
func (p *processor) around() templates {
	sep := piece{text: noText, ids: []int32{int32(*p.Sep)}}
	single := []piece{{text: noText, ids: []int32{int32(*p.Cls)}}, {}, sep}
	if p.TrimOffsets != nil && p.AddPrefixSpace != nil {
		return templates{single, append(slices.Clip(single), sep, piece{text: 1}, sep)}
	}
	sep.typeID = 1
	return templates{single, append(slices.Clip(single), piece{text: 1, typeID: 1}, sep)}
}

func (p *processor) pieces(written []writtenPiece, texts ...string) (all []piece, _ error) {
	for _, w := range written {
		switch {
		case w.Sequence != nil && slices.Contains(texts, w.Sequence.ID):
			all = append(all, piece{text: slices.Index(texts, w.Sequence.ID), typeID: w.Sequence.TypeID})
		case slices.Contains(texts, w.Seq):
			all = append(all, piece{text: slices.Index(texts, w.Seq), typeID: w.TypeID})
		case w.IDs != nil && !slices.ContainsFunc(w.IDs, negative):
			all = append(all, piece{text: noText, ids: w.IDs, typeID: w.TypeID})
		case w.SpecialToken != nil:
			token, ok := p.SpecialTokens[w.SpecialToken.ID]
			if !ok || slices.ContainsFunc(token.IDs, negative) {
				return nil, fmt.Errorf("the template has %.60q, but special_tokens has no valid ids for it", w.SpecialToken.ID)
			}
			all = append(all, piece{text: noText, ids: token.IDs, typeID: w.SpecialToken.TypeID})
		default:
			return nil, fmt.Errorf("a piece of the template is neither a special token nor one of %q", texts)
		}
	}
	return all, nil
}

func negative(id int32) bool { return id < 0 }
