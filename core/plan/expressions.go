package plan

// Each of these packages registers its expressions as it loads.
import (
	_ "headrace/core/expr/features"
	_ "headrace/core/expr/files"
	_ "headrace/core/expr/lists"
	_ "headrace/core/expr/numbers"
	_ "headrace/core/expr/texts"
	_ "headrace/core/expr/times"
	_ "headrace/core/media/audio"
	_ "headrace/core/media/audio/features"
	_ "headrace/core/media/image"
	_ "headrace/core/media/image/annotation"
	_ "headrace/core/media/text"
)
