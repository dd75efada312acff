package classfolder

import (
	"path"
	"slices"

	"headrace/arrowio/column"
)

// A Medium is a kind of file that a folder holds.
type Medium struct {
	Column     string   // The record's entry that has a file's bytes.
	Plural     string   // What messages call the files.
	Extensions []string // Of the files that are read.

	otherExtensions []string // Of files of this kind that are left out.
	metadata        []string // The names of tables that may describe the files.
	example         string
	record          *column.Type
}

// Images are the files that torchvision's ImageFolder lists.
var Images = withRecord(Medium{
	Column: "image", Plural: "images", example: "IMAGE.jpg",
	Extensions:      []string{".jpg", ".jpeg", ".png", ".ppm", ".bmp", ".pgm", ".tif", ".tiff", ".webp"},
	otherExtensions: []string{".jfif", ".jpe", ".gif", ".avif", ".heic", ".heif", ".jxl", ".jp2"},
})

// Audio is the files that decode_audio reads.
var Audio = withRecord(Medium{
	Column: "audio", Plural: "audio files", example: "SOUND.wav",
	Extensions:      []string{".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus"},
	otherExtensions: []string{".m4a", ".aac", ".wma", ".aif", ".aiff", ".au", ".sph", ".amr", ".caf", ".webm"},
	metadata:        []string{"metadata.csv", "metadata.jsonl", "metadata.parquet"}, // Hugging Face's AudioFolder.
})

func withRecord(m Medium) *Medium {
	contents := []column.Field{{Name: m.Column, Type: column.Scalar(column.Bytes)}}
	m.record = column.StructOf(slices.Concat(contents, LabelsType.Fields), false)
	return &m
}

func (m *Medium) isMetadata(name string) bool { return slices.Contains(m.metadata, path.Base(name)) }
