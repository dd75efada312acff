// JSON values: the arguments that go into a plan, and the reports that come back. They are written here, and the
// library parses them.
#ifndef HEADRACE_JSON_HPP
#define HEADRACE_JSON_HPP

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "error.hpp"

namespace headrace {
namespace detail {

template <class Number>
std::string format_real(Number number) {
  if (std::isnan(number)) return R"({"float":"nan"})";
  if (std::isinf(number)) return number > 0 ? R"({"float":"inf"})" : R"({"float":"-inf"})";
  char digits[64];
  std::string text(digits, std::to_chars(digits, std::end(digits), number).ptr);
  return text.find_first_of(".e") == text.npos ? text + ".0" : text;  // In a plan, 1 is an integer.
}

inline void append_escape(std::string &out, uint32_t unit) {
  out += "\\u";
  for (int shift = 12; shift >= 0; shift -= 4) out += "0123456789abcdef"[unit >> shift & 15];
}

// Removes the first character of some UTF-8.
inline uint32_t take_character(std::string_view &text) {
  uint32_t code = static_cast<unsigned char>(text[0]);
  size_t size = code < 0x80 ? 1 : code < 0xc2 ? 0 : code < 0xe0 ? 2 : code < 0xf0 ? 3 : code < 0xf5 ? 4 : 0;
  if (size > 1) code &= 0xffu >> (size + 1);
  for (size_t i = 1; i < size; i++) {
    if (i == text.size() || (text[i] & 0xc0) != 0x80) size = 0;
    if (size) code = code << 6 | (text[i] & 0x3f);
  }
  if (!size) throw PlanError("a text in a plan is not UTF-8. For other bytes, use hr::bytes().");
  text.remove_prefix(size);
  return code;
}

inline std::string quote(std::string_view text) {
  constexpr std::string_view escaped = "\"\\\b\f\n\r\t", escapes = "\"\\bfnrt";
  std::string out = "\"";
  while (!text.empty()) {
    uint32_t code = take_character(text);
    if (size_t known = code < 0x80 ? escaped.find(char(code)) : text.npos; known != text.npos) {
      out += {'\\', escapes[known]};
    } else if (code >= 0x10000) {
      append_escape(out, 0xd7c0 + (code >> 10));
      append_escape(out, 0xdc00 + (code & 0x3ff));
    } else if (code < ' ' || code > '~') {
      append_escape(out, code);
    } else {
      out += char(code);
    }
  }
  return out + '"';
}

// Calls hr_json_items or hr_json_string, whose results may hold zeros.
template <class Function>
std::string parse(Function function, const std::string &json) {
  char *given = nullptr;
  size_t size = 0;
  call(function, json.c_str(), &given, &size);
  return std::string(std::unique_ptr<char, void (*)(char *)>(given, hr_string_free).get(), size);
}

}  // namespace detail

// One value, kept as its text. Braces make a list: {0.485, 0.456, 0.406}.
class Json {
 public:
  Json(std::nullptr_t = nullptr) : text_("null") {}
  template <class Number, std::enable_if_t<std::is_arithmetic_v<Number>, int> = 0>
  Json(Number number) {
    if constexpr (std::is_same_v<Number, bool>) {
      text_ = number ? "true" : "false";
    } else if constexpr (std::is_integral_v<Number>) {
      text_ = std::to_string(number);
    } else {
      text_ = detail::format_real(number);
    }
  }
  Json(std::string_view text) : text_(detail::quote(text)) {}
  Json(const char *text) : Json(text ? Json(std::string_view(text)) : Json()) {}
  Json(const std::string &text) : Json(std::string_view(text)) {}
  Json(const std::filesystem::path &path) : Json(path.string()) {}
  Json(std::initializer_list<Json> items) : Json(std::vector<Json>(items)) {}
  template <class Item>
  Json(const std::vector<Item> &items) : text_("[") {
    for (const Item &item : items) text_ += (text_.size() > 1 ? "," : "") + Json(item).text_;
    text_ += ']';
  }

  // Takes text that is JSON already. The library checks it where it is used.
  static Json raw(std::string_view text) {
    constexpr const char *space = " \t\r\n";
    text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
    Json value;
    if (!text.empty()) value.text_ = text.substr(0, text.find_last_not_of(space) + 1);
    return value;
  }

  const std::string &text() const { return text_; }
  bool is_null() const { return text_ == "null"; }
  bool is_list() const { return text_[0] == '['; }

  // Reads a bool, a number or a std::string.
  template <class T>
  T as() const {
    if constexpr (std::is_same_v<T, std::string>) {
      // Only a string with escapes needs parsing.
      if (text_[0] == '"' && text_.find('\\') == text_.npos) return text_.substr(1, text_.size() - 2);
      if (text_[0] == '"') return detail::parse(hr_json_string, text_);
    } else if constexpr (std::is_same_v<T, bool>) {
      if (text_ == "true" || text_ == "false") return text_ == "true";
    } else {
      T number{};
      auto read = std::from_chars(text_.data(), text_.data() + text_.size(), number);
      if (read.ec == std::errc() && !*read.ptr) return number;
    }
    throw Error(HR_INVALID, text_.substr(0, 60) + " is not of the type that was asked for");
  }

  // The items of a list, or an object's names and values in turn.
  std::vector<Json> items() const {
    std::vector<Json> found;
    if (!is_list() && text_[0] != '{') return found;
    const std::string all = detail::parse(hr_json_items, text_);
    for (size_t at = 0; at < all.size(); at = all.find('\0', at) + 1) found.push_back(raw(all.c_str() + at));
    return found;
  }

  // An object's entry, or null.
  Json operator[](std::string_view name) const {
    std::vector<Json> parts = is_list() ? std::vector<Json>() : items();
    for (size_t i = 0; i + 1 < parts.size(); i += 2) {
      if (parts[i].as<std::string>() == name) return parts[i + 1];
    }
    return nullptr;
  }

 private:
  std::string text_;
};

// Arguments by name, as in {{"delimiter", ";"}, {"columns", {"x", "y"}}}.
class Options {
 public:
  using Entry = std::pair<std::string, Json>;

  Options() = default;
  Options(std::initializer_list<Entry> entries) : entries_(entries) {}

  // The argument of this name, or null.
  Json operator[](std::string_view name) const {
    for (const Entry &entry : entries_) {
      if (entry.first == name) return entry.second;
    }
    return nullptr;
  }

  // Returns these with more, which replace any of the same name.
  Options with(const Options &more) const {
    Options all = *this;
    for (const Entry &entry : more.entries_) {
      all = all.without(entry.first);
      all.entries_.push_back(entry);
    }
    return all;
  }

  Options without(const std::string &name) const {
    Options rest;
    for (const Entry &entry : entries_) {
      if (entry.first != name) rest.entries_.push_back(entry);
    }
    return rest;
  }

  Json object() const {
    std::string text = "{";
    for (const auto &[name, value] : entries_) {
      text += (text.size() > 1 ? "," : "") + detail::quote(name) + ':' + value.text();
    }
    return Json::raw(text + '}');
  }

 private:
  std::vector<Entry> entries_;
};

// A constant of bytes, which need not be text.
inline Json bytes(std::string_view data) {
  constexpr const char *alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string base64;
  for (size_t i = 0; i < data.size(); i += 3) {
    uint32_t bits = 0;
    for (size_t j = i; j < i + 3; j++) bits = bits << 8 | (j < data.size() ? uint8_t(data[j]) : 0);
    for (size_t j = 0; j < 4; j++) base64 += i + j <= data.size() ? alphabet[bits >> (18 - 6 * j) & 63] : '=';
  }
  return Options{{"bytes", base64}}.object();
}

}  // namespace headrace

#endif
