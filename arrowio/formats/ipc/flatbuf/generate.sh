#!/usr/bin/env bash
# Joins the parts of Arrow Go's generated code that package ipc uses, without comments or mutators.
set -euo pipefail

module=github.com/apache/arrow/go/v17
go mod download "$module"
source=$(go list -m -f '{{.Dir}}' "$module")/arrow/internal/flatbuf
parts=(
	Block BodyCompression BodyCompressionMethod Buffer CompressionType Date DateUnit Decimal DictionaryBatch
	DictionaryEncoding DictionaryKind Duration Endianness Feature Field FieldNode FixedSizeBinary FixedSizeList
	FloatingPoint Footer Int Interval IntervalUnit KeyValue Message MessageHeader MetadataVersion Precision
	RecordBatch Schema Time Timestamp TimeUnit Type Union UnionMode
)

{
	sed '/^package /q' "$source/Schema.go"
	echo 'import flatbuffers "github.com/google/flatbuffers/go"'
	for part in "${parts[@]}"; do
		sed -e '1,/^package /d' -e '/^import (/,/^)/d' -e '/^import "/d' -e '\|^\s*//|d' \
			-e '/^func .* Mutate/,/^}/d' -e '/^func .* String() /,/^}/d' -e '/^var Enum/,/^}/d' "$source/$part.go"
	done
} | gofmt >generated.go
