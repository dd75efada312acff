package plan

// Each of these packages registers its expressions as it loads.
import (
	_ "headrace/core/media/image"
)
