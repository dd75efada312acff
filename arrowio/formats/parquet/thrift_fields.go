package parquet

// The numbers of the fields that are read, by the struct in parquet.thrift that has them.
const (
	// FileMetaData
	fileSchema     = 2
	fileRows       = 3
	fileRowGroups  = 4
	fileProperties = 5

	// KeyValue
	propertyKey   = 1
	propertyValue = 2

	// RowGroup
	groupColumns = 1
	groupRows    = 3

	// ColumnChunk
	chunkPath        = 1
	chunkDetails     = 3
	chunkIndexOffset = 4
	chunkIndexSize   = 5
	chunkCrypto      = 8

	// ColumnMetaData
	columnCodec            = 4
	columnEntries          = 5
	columnPlainSize        = 6
	columnStoredSize       = 7
	columnDataOffset       = 9
	columnDictionaryOffset = 11
	columnSizeStatistics   = 16

	// SizeStatistics
	statisticsTextBytes = 1

	// PageHeader
	pageKind       = 1
	pagePlainSize  = 2
	pageStoredSize = 3
	pageChecksum   = 4
	pageV1         = 5
	pageDictionary = 7
	pageV2         = 8

	// DataPageHeader
	v1Entries            = 1
	v1Encoding           = 2
	v1DefinitionEncoding = 3
	v1RepetitionEncoding = 4

	// DataPageHeaderV2
	v2Entries         = 1
	v2Encoding        = 4
	v2DefinitionBytes = 5
	v2RepetitionBytes = 6
	v2IsCompressed    = 7

	// OffsetIndex
	indexPages = 1

	// PageLocation
	locationOffset   = 1
	locationFirstRow = 3
)
