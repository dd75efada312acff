package expr

import (
	"headrace/core/expr/vector"
	"headrace/core/media/image"
)

// A builder compiles a node whose operands are compiled.
type builder func(n *node, args []*value) (*value, error)

// An operation is one "op" of the plan format.
type operation struct {
	arity              int
	required, optional string // The names of its options, separated by spaces.
	check              func(*node) error
	build              builder // Nil for those that the compiler handles itself.
	structure          bool
}

const anyNumber = -1

var operations = map[string]operation{
	"col":          {optional: "path"},
	"literal":      {required: "value", optional: "dtype", check: checkLiteral, build: buildLiteral},
	"get":          {arity: 1, required: "key", build: buildGet},
	"tuple":        {arity: anyNumber, structure: true},
	"dict":         {arity: anyNumber, required: "names", check: checkNames, structure: true},
	"with_columns": {arity: anyNumber, required: "names", check: checkNames, structure: true},

	"add":       {arity: 2, build: arithmetic(vector.Add)},
	"sub":       {arity: 2, build: arithmetic(vector.Sub)},
	"mul":       {arity: 2, build: arithmetic(vector.Mul)},
	"div":       {arity: 2, build: fractional(vector.Div)},
	"floor_div": {arity: 2, build: arithmetic(vector.FloorDiv)},
	"mod":       {arity: 2, build: arithmetic(vector.Mod)},
	"minimum":   {arity: 2, build: extreme(vector.Min)},
	"maximum":   {arity: 2, build: extreme(vector.Max)},
	"clip":      {arity: 3, build: buildClip},
	"neg":       {arity: 1, build: arithmetic(vector.Neg)},
	"abs":       {arity: 1, build: arithmetic(vector.Abs)},
	"log1p":     {arity: 1, build: fractional(vector.Log1p)},
	"eq":        {arity: 2, build: comparison(vector.Eq, false)},
	"ne":        {arity: 2, build: comparison(vector.Ne, false)},
	"lt":        {arity: 2, build: comparison(vector.Lt, false)},
	"le":        {arity: 2, build: comparison(vector.Le, false)},
	"gt":        {arity: 2, build: comparison(vector.Lt, true)},
	"ge":        {arity: 2, build: comparison(vector.Le, true)},
	"and":       {arity: 2, build: bitwise(vector.And)},
	"or":        {arity: 2, build: bitwise(vector.Or)},
	"xor":       {arity: 2, build: bitwise(vector.Xor)},
	"not":       {arity: 1, build: bitwise(vector.Xor)},
	"cast":      {arity: 1, required: "dtype", check: checkCast, build: buildCast},
	"where":     {arity: 3, build: buildWhere},
	"fill_null": {arity: 2, build: buildFillNull},
	"is_null":   {arity: 1, build: buildIsNull},

	"reshape":   {arity: 1, required: "shape", check: checkReshape, build: buildReshape},
	"transpose": {arity: 1, required: "axes", build: buildTranspose},
	"slice":     {arity: 1, optional: "start stop step", check: checkSlice, build: buildSlice},
	"length":    {arity: 1, build: buildLength},
	"pad_to":    {arity: 1, required: "n", optional: "fill", check: checkPadTo, build: buildPadTo},
	"one_hot":   {arity: 1, required: "depth", optional: "dtype", check: checkOneHot, build: buildOneHot},
	"stack":     {arity: anyNumber, check: checkStack, build: buildStack},

	"as_mask": {arity: 1, build: buildAsMask},

	"bucketize":   {arity: 1, required: "boundaries", check: checkBucketize, build: buildBucketize},
	"hash_bucket": {arity: 1, required: "n", check: checkHashBucket, build: buildHashBucket},
	"lookup":      {arity: 1, required: "vocabulary", optional: "default", check: checkLookup, build: buildLookup},

	image.OpDecode:            imageStep("", "mode exif_orientation max_pixels"),
	image.OpResize:            imageStep("size", "interpolation"),
	image.OpCenterCrop:        imageStep("size", ""),
	image.OpRandomCrop:        imageStep("size", "padding fill pad_if_needed seed draw"),
	image.OpRandomResizedCrop: imageStep("size", "scale ratio interpolation seed draw"),
	image.OpRandomFlip:        imageStep("", "p seed draw"),
	image.OpColorJitter:       imageStep("", "brightness contrast saturation hue seed draw"),
	image.OpNormalize:         imageStep("mean std", "layout dtype"),
}

func imageStep(required, optional string) operation {
	return operation{arity: 1, required: required, optional: optional, check: checkImageStep}
}
