// Column expressions, which run natively. The manual's page "Expressions" gives their meaning.
#ifndef HEADRACE_EXPR_HPP
#define HEADRACE_EXPR_HPP

#include "json.hpp"

namespace headrace {

// An immutable computation on one example. Start with col().
class Expr {
 public:
  // A constant, which takes the type of what it is used with.
  template <class Value, std::enable_if_t<std::is_convertible_v<const Value &, Json>, int> = 0>
  Expr(const Value &value) : Expr("literal", {}, {{"value", Json(value)}}) {}

  // Any operation, by its name in a plan.
  Expr(const std::string &op, const std::vector<Expr> &operands, const Options &options) {
    std::vector<Json> args;
    for (const Expr &operand : operands) args.push_back(operand.json_);
    json_ = Options{{"op", op}, {"args", args}}.with(options).object();
  }

  const Json &json() const { return json_; }

  // An entry of a dict or tuple, or an item of the first axis.
  Expr operator[](const Json &key) const {
    if (json_["op"].as<std::string>() != "col") return then("get", {{"key", key}});
    std::vector<Json> path = json_["path"].items();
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
  Expr fill_null(const Expr &value) const { return {"fill_null", {*this, value}, {}}; }
  Expr is_null() const { return then("is_null"); }

  Expr reshape(const std::vector<int64_t> &shape) const { return then("reshape", {{"shape", shape}}); }
  Expr length() const { return then("length"); }
  Expr pad_to(int64_t n, const Json &fill = 0) const { return then("pad_to", {{"n", n}, {"fill", fill}}); }
  Expr one_hot(int64_t depth, const std::string &dtype = "float32") const {
    return then("one_hot", {{"depth", depth}, {"dtype", dtype}});
  }

  Expr bucketize(const Json &boundaries) const { return then("bucketize", {{"boundaries", boundaries}}); }
  Expr hash_bucket(int64_t n) const { return then("hash_bucket", {{"n", n}}); }
  Expr lookup(const Json &vocabulary, const Options &options = {}) const {
    return then("lookup", {{"vocabulary", vocabulary}}, options);
  }

  Expr as_mask() const { return then("as_mask"); }

  // A size is one number, or {height, width}.
  Expr decode_image(const Options &options = {}) const { return then("decode_image", options); }
  Expr resize(const Json &size, const Options &options = {}) const { return then("resize", {{"size", size}}, options); }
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

  Json json_;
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
inline Expr tuple(const std::vector<Expr> &exprs) { return {"tuple", exprs, {}}; }

struct NamedExpr {
  std::string name;
  Expr value;
};

namespace detail {

inline Expr named(const std::string &op, const std::vector<NamedExpr> &entries) {
  std::vector<std::string> names;
  std::vector<Expr> values;
  for (const NamedExpr &entry : entries) {
    names.push_back(entry.name);
    values.push_back(entry.value);
  }
  return {op, values, {{"names", names}}};
}

}  // namespace detail

inline Expr dict(const std::vector<NamedExpr> &entries) { return detail::named("dict", entries); }

}  // namespace headrace

#endif
