package plan

import (
	"headrace/arrowio/store"
	"headrace/core"
	"headrace/core/ops"
)

func init() {
	sources["list_files"] = func() core.Op { return &ops.ListFiles{} }
	sources["read_image_folder"] = func() core.Op { return &ops.ReadImageFolder{Limit: store.DefaultLimit} }
	sources["read_tfrecord"] = func() core.Op { return &ops.ReadTFRecord{Limit: store.DefaultLimit} }
	sources["read_webdataset"] = func() core.Op { return &ops.ReadWebDataset{Limit: store.DefaultLimit} }
}
