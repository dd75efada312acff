// Column expressions, which run natively. The manual's page "Expressions" gives their meaning.
#ifndef HEADRACE_EXPR_HPP
#define HEADRACE_EXPR_HPP

#include <map>
#include <memory>

#include "json.hpp"

namespace headrace {

// An immutable computation on one example. Start with col().
class Expr {
 public:
  // A constant, which takes the type of what it is used with.
  template <class Value, std::enable_if_t<std::is_convertible_v<const Value &, Json>, int> = 0>
  Expr(const Value &value) : Expr("literal", {}, {{"value", Json(value)}}) {}

  // Any operation, by its name in a plan.
  Expr(const std::string &op, const std::vector<Expr> &operands, const Options &options)
      : node_(std::make_shared<Node>(Node{op, operands, options})) {}

  // The expression in a plan. A random step that one formula uses twice draws once.
  Json json() const {
    std::map<Place, int> uses, draws;
    count_uses({}, uses);
    for (const auto &[place, count] : uses) {
      if (count > 1) draws[place] = -1;
    }
    int numbered = 0;
    std::map<const Node *, int> calls;
    return write({}, draws, numbered, calls);
  }

  // An entry of a dict or tuple, or an item of the first axis.
  Expr operator[](const Json &key) const {
    if (node_->op != "col") return then("get", {{"key", key}});
    std::vector<Json> path = node_->options["path"].items();
    path.push_back(key);
    return {"col", {}, {{"path", path}}};
  }
  // Python's [start:stop:step]. nullptr leaves one out.
  Expr slice(const Json &start, const Json &stop, const Json &step = nullptr) const {
    return then("slice", {{"start", start}, {"stop", stop}, {"step", step}});
  }

  Expr cast(const std::string &dtype) const { return then("cast", {{"dtype", dtype}}); }
  Expr clip(const Expr &min, const Expr &max) const { return {"clip", {*this, min, max}, {}}; }
  Expr abs() const { return then("abs"); }
  Expr log1p() const { return then("log1p"); }
  Expr log() const { return then("log"); }
  Expr exp() const { return then("exp"); }
  Expr sqrt() const { return then("sqrt"); }
  Expr pow(const Expr &exponent) const { return {"pow", {*this, exponent}, {}}; }
  Expr fill_null(const Expr &value) const { return {"fill_null", {*this, value}, {}}; }
  Expr is_null() const { return then("is_null"); }

  Expr reshape(const std::vector<int64_t> &shape) const { return then("reshape", {{"shape", shape}}); }
  Expr transpose(const std::vector<int64_t> &axes) const { return then("transpose", {{"axes", axes}}); }
  Expr length(const Options &options = {}) const { return then("length", options); }
  // These two send their defaults, since disk caches are found by a plan as it is written.
  Expr pad_to(int64_t n, const Json &fill = 0) const { return then("pad_to", {{"n", n}, {"fill", fill}}); }
  Expr one_hot(int64_t depth, const std::string &dtype = "float32") const {
    return then("one_hot", {{"depth", depth}, {"dtype", dtype}});
  }
  Expr multi_hot(int64_t depth, const std::string &dtype = "float32") const {
    return then("multi_hot", {{"depth", depth}, {"dtype", dtype}});
  }

  Expr bucketize(const Json &boundaries) const { return then("bucketize", {{"boundaries", boundaries}}); }
  Expr hash_bucket(int64_t n) const { return then("hash_bucket", {{"n", n}}); }
  Expr mask_tokens(int64_t mask_token_id, int64_t vocab_size, const std::vector<int64_t> &special_ids,
                   const Options &options = {}) const {
    Options ids = {{"mask_token_id", mask_token_id}, {"vocab_size", vocab_size}, {"special_ids", special_ids}};
    return then("mask_tokens", ids.with(options));
  }
  Expr lookup(const Json &vocabulary, const Options &options = {}) const {
    return then("lookup", {{"vocabulary", vocabulary}}, options);
  }

  // nullptr stands for white space.
  Expr strip(const Json &characters = nullptr) const { return then("strip", {{"characters", characters}}); }
  Expr split(const Json &separator = nullptr) const { return then("split", {{"separator", separator}}); }
  Expr lower() const { return then("lower"); }
  Expr upper() const { return then("upper"); }
  Expr starts_with(const std::string &prefix) const { return then("starts_with", {{"prefix", prefix}}); }
  Expr ends_with(const std::string &suffix) const { return then("ends_with", {{"suffix", suffix}}); }
  Expr contains(const std::string &pattern, const Options &options = {}) const { return then("contains", {{"pattern", pattern}}, options); }
  Expr extract(const std::string &pattern, const Options &options = {}) const { return then("extract", {{"pattern", pattern}}, options); }

  Expr to_datetime(const Options &options = {}) const { return then("to_datetime", options); }
  Expr tz_convert(const std::string &tz) const { return then("tz_convert", {{"tz", tz}}); }
  Expr tz_localize(const std::string &tz, const Options &options = {}) const { return then("tz_localize", {{"tz", tz}}, options); }
  Expr year() const { return then("year"); }
  Expr quarter() const { return then("quarter"); }
  Expr month() const { return then("month"); }
  Expr week() const { return then("week"); }
  Expr day() const { return then("day"); }
  Expr day_of_year() const { return then("day_of_year"); }
  Expr day_of_week() const { return then("day_of_week"); }
  Expr hour() const { return then("hour"); }
  Expr minute() const { return then("minute"); }
  Expr second() const { return then("second"); }
  Expr total_seconds() const { return then("total_seconds"); }

  Expr read_file(const std::string &root, const Options &options = {}) const { return then("read_file", {{"root", root}}, options); }
  // The type is in the notation of headrace.h, as in Json::raw(R"({"dict": [["score", "float32"]]})").
  Expr parse_json(const Json &dtypes, const Options &options = {}) const { return then("parse_json", {{"dtypes", dtypes}}, options); }
  Expr decode_npy(const Options &options = {}) const { return then("decode_npy", {}, options); }

  Expr as_mask() const { return then("as_mask"); }

  // A size is one number, or {height, width}.
  Expr decode_audio(const Options &options = {}) const { return then("decode_audio", options); }
  Expr as_audio(int64_t sample_rate) const { return then("as_audio", {{"sample_rate", sample_rate}}); }
  Expr audio_duration() const { return then("audio_duration"); }
  Expr resample(int64_t sample_rate) const { return then("resample", {{"sample_rate", sample_rate}}); }
  Expr speed(const Options &options = {}) const { return then("speed", options); }
  Expr crop_audio(double seconds, const Options &options = {}) const { return then("crop_audio", {{"seconds", seconds}}, options); }
  Expr random_crop_audio(double seconds, const Options &options = {}) const {
    return then("random_crop_audio", {{"seconds", seconds}}, options);
  }
  // db is one number, or {least, most}.
  Expr gain(const Json &db, const Options &options = {}) const { return then("gain", {{"db", db}}, options); }
  Expr spectrogram(const Options &options = {}) const { return then("spectrogram", options); }
  Expr log_mel(const Options &options = {}) const { return then("log_mel", options); }
  Expr whisper_features(const Options &options = {}) const { return then("whisper_features", options); }
  Expr kaldi_fbank(const Options &options = {}) const { return then("kaldi_fbank", options); }
  Expr spec_augment(const Options &options = {}) const { return then("spec_augment", options); }

  Expr decode_image(const Options &options = {}) const { return then("decode_image", options); }
  Expr resize(const Json &size, const Options &options = {}) const { return then("resize", {{"size", size}}, options); }
  Expr image_size(const Options &options = {}) const { return then("image_size", options); }
  Expr aspect_bucket(const Json &sizes) const { return then("aspect_bucket", {{"sizes", sizes}}); }
  Expr resize_to_bucket(const Json &sizes, const Options &options = {}) const {
    return then("resize_to_bucket", {{"sizes", sizes}}, options);
  }
  Expr random_shortest_size(const Json &min_size, const Options &options = {}) const {
    return then("random_shortest_size", {{"min_size", min_size}}, options);
  }
  Expr center_crop(const Json &size) const { return then("center_crop", {{"size", size}}); }
  Expr random_crop(const Json &size, const Options &options = {}) const {
    return then("random_crop", {{"size", size}}, options);
  }
  Expr random_resized_crop(const Json &size, const Options &options = {}) const {
    return then("random_resized_crop", {{"size", size}}, options);
  }
  Expr random_flip(const Options &options = {}) const { return then("random_flip", options); }
  Expr color_jitter(const Options &options) const { return then("color_jitter", options); }
  Expr normalize(const Json &mean, const Json &std, const Options &options = {}) const {
    return then("normalize", {{"mean", mean}, {"std", std}}, options);
  }

  // The manual's page "Augmentation" has these. An amount or a range is one number, or {min, max}.
  Expr with_probability(double p, const Options &options = {}) const {
    return then("with_probability", {{"p", p}}, options);
  }
  Expr rand_augment(const Options &options = {}) const { return then("rand_augment", options); }
  Expr trivial_augment(const Options &options = {}) const { return then("trivial_augment", options); }
  Expr auto_augment(const Options &options = {}) const { return then("auto_augment", options); }
  Expr random_erasing(const Options &options = {}) const { return then("random_erasing", options); }
  Expr random_grayscale(const Options &options = {}) const { return then("random_grayscale", options); }
  Expr random_vertical_flip(const Options &options = {}) const { return then("random_vertical_flip", options); }
  Expr gaussian_blur(const Json &kernel_size, const Options &options = {}) const {
    return then("gaussian_blur", {{"kernel_size", kernel_size}}, options);
  }
  Expr random_solarize(double threshold, const Options &options = {}) const {
    return then("random_solarize", {{"threshold", threshold}}, options);
  }
  Expr random_rotation(const Json &degrees, const Options &options = {}) const {
    return then("random_rotation", {{"degrees", degrees}}, options);
  }
  Expr random_affine(const Json &degrees, const Options &options = {}) const {
    return then("random_affine", {{"degrees", degrees}}, options);
  }
  Expr pad(const Json &padding, const Options &options = {}) const {
    return then("pad", {{"padding", padding}}, options);
  }

  // tokenizer is the path of a tokenizer.json, or of its folder.
  Expr tokenize(const std::string &tokenizer, const Options &options = {}) const {
    return then("tokenize", {{"tokenizer", tokenizer}}, options);
  }
  // The ids of this text and a second one, and the type of each.
  Expr tokenize_pair(const std::string &tokenizer, const Expr &pair, const Options &options = {}) const {
    return {"tokenize", {*this, pair}, Options{{"tokenizer", tokenizer}}.with(options)};
  }
  Expr token_type_ids(const std::string &tokenizer, const Expr &pair, const Options &options = {}) const {
    return {"token_type_ids", {*this, pair}, Options{{"tokenizer", tokenizer}}.with(options)};
  }

  Expr operator-() const { return then("neg"); }
  Expr operator~() const { return then("not"); }

  // As friends, these are found only where one side is an expression already. Division and the sign
  // of % are Python's: see floor_div.
#define HEADRACE_OPERATOR(symbol, op) \
  friend Expr operator symbol(const Expr &a, const Expr &b) { return {op, {a, b}, {}}; }
  HEADRACE_OPERATOR(+, "add")
  HEADRACE_OPERATOR(-, "sub")
  HEADRACE_OPERATOR(*, "mul")
  HEADRACE_OPERATOR(/, "div")
  HEADRACE_OPERATOR(%, "mod")
  HEADRACE_OPERATOR(==, "eq")
  HEADRACE_OPERATOR(!=, "ne")
  HEADRACE_OPERATOR(<, "lt")
  HEADRACE_OPERATOR(<=, "le")
  HEADRACE_OPERATOR(>, "gt")
  HEADRACE_OPERATOR(>=, "ge")
  HEADRACE_OPERATOR(&, "and")
  HEADRACE_OPERATOR(|, "or")
  HEADRACE_OPERATOR(^, "xor")
#undef HEADRACE_OPERATOR

 private:
  Expr then(const std::string &op, const Options &own = {}, const Options &given = {}) const {
    return {op, {*this}, own.with(given)};
  }

  // Copies of an expression share its node, which tells them from one that only looks the same.
  struct Node {
    std::string op;
    std::vector<Expr> operands;
    Options options;
  };

  // The entries of the stacks, tuples and dicts that a node lies in. Each entry draws for itself.
  using Entries = std::vector<std::pair<const Node *, size_t>>;
  using Place = std::pair<Entries, const Node *>;

  bool is(std::initializer_list<const char *> ops) const {
    return std::find(ops.begin(), ops.end(), node_->op) != ops.end();
  }

  Entries entries_of(size_t operand, Entries outer) const {
    if (is({"stack", "tuple", "dict", "with_columns"})) outer.emplace_back(node_.get(), operand);
    return outer;
  }

  void count_uses(const Entries &entries, std::map<Place, int> &uses) const {
    for (size_t i = 0; i < node_->operands.size(); i++) node_->operands[i].count_uses(entries_of(i, entries), uses);
    if (!is({"random_crop", "random_resized_crop", "random_flip", "color_jitter", "resize_to_bucket", "random_shortest_size", "mask_tokens",
             "speed", "random_crop_audio", "gain", "spec_augment",
             "with_probability", "rand_augment", "trivial_augment", "auto_augment", "random_erasing", "gaussian_blur",
             "random_grayscale", "random_solarize", "random_vertical_flip", "random_rotation", "random_affine"})) return;
    if (node_->options["seed"].text() == "null") uses[{entries, node_.get()}]++;
  }

  // Draws, and calls of annotated, are numbered as they are met, so that the text does not depend on addresses.
  Json write(const Entries &entries, std::map<Place, int> &draws, int &numbered,
             std::map<const Node *, int> &calls) const {
    std::vector<Json> args;
    for (size_t i = 0; i < node_->operands.size(); i++) {
      args.push_back(node_->operands[i].write(entries_of(i, entries), draws, numbered, calls));
    }
    Options all = Options{{"op", node_->op}, {"args", args}}.with(node_->options);
    if (is({"annotated"})) all = all.with({{"call", calls.emplace(node_.get(), int(calls.size())).first->second}});
    auto shared = draws.find({entries, node_.get()});
    if (shared == draws.end()) return all.object();
    if (shared->second < 0) shared->second = numbered++;
    return all.with({{"draw", shared->second}}).object();
  }

  std::shared_ptr<const Node> node_;
};

// The whole element, an entry of a dict by its name, or of a tuple by its position.
inline Expr col() { return {"col", {}, {{"path", std::vector<Json>()}}}; }
inline Expr col(const Json &key) { return col()[key]; }

// A constant with a dtype of its own, or a list: literal({1, 2, 3}, "int32").
inline Expr literal(const Json &value, const Json &dtype = nullptr) {
  return {"literal", {}, {{"value", value}, {"dtype", dtype}}};
}

inline Expr floor_div(const Expr &a, const Expr &b) { return {"floor_div", {a, b}, {}}; }
inline Expr minimum(const Expr &a, const Expr &b) { return {"minimum", {a, b}, {}}; }
inline Expr maximum(const Expr &a, const Expr &b) { return {"maximum", {a, b}, {}}; }
inline Expr where(const Expr &condition, const Expr &x, const Expr &y) { return {"where", {condition, x, y}, {}}; }
inline Expr stack(const std::vector<Expr> &exprs) { return {"stack", exprs, {}}; }
inline Expr concat(const std::vector<Expr> &exprs) { return {"concat", exprs, {}}; }
inline Expr cross_hashed(const std::vector<Expr> &exprs, int64_t num_buckets, const Options &options = {}) {
  return {"cross_hashed", exprs, Options{{"num_buckets", num_buckets}}.with(options)};
}
inline Expr tuple(const std::vector<Expr> &exprs) { return {"tuple", exprs, {}}; }

struct NamedExpr {
  std::string name;
  Expr value;
};

namespace detail {

inline Expr named(const std::string &op, const std::vector<NamedExpr> &entries, std::vector<Expr> values = {},
                  const Options &options = {}) {
  std::vector<std::string> names;
  for (const NamedExpr &entry : entries) {
    names.push_back(entry.name);
    values.push_back(entry.value);
  }
  return {op, values, Options{{"names", names}}.with(options)};
}

}  // namespace detail

inline Expr dict(const std::vector<NamedExpr> &entries) { return detail::named("dict", entries); }

// A dict of "image" and of the labels, which follow it: annotated(image, {{"boxes", col("boxes")}}). Its entries share
// their draws within one step of a dataset.
inline Expr annotated(const Expr &image, const std::vector<NamedExpr> &labels, const Options &options = {}) {
  return detail::named("annotated", labels, {image}, options);
}

}  // namespace headrace

#endif
