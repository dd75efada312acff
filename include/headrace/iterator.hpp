// One run of a dataset.
#ifndef HEADRACE_ITERATOR_HPP
#define HEADRACE_ITERATOR_HPP

#include <chrono>
#include <iterator>
#include <optional>
#include <string>
#include <vector>

#include "batch.hpp"
#include "json.hpp"

namespace headrace {

// Owns an hr_iterator. Any thread may call its methods, but begin() and end() are for one.
class Iterator {
 public:
  explicit Iterator(hr_iterator taken) noexcept : handle_(taken) {}
  Iterator(Iterator &&other) noexcept : handle_(std::exchange(other.handle_, 0)) {}
  Iterator &operator=(Iterator &&other) noexcept {
    Iterator old(std::exchange(handle_, std::exchange(other.handle_, 0)));
    return *this;
  }
  ~Iterator() {
    if (handle_) hr_iterator_free(handle_);
  }

  // Returns nothing at the end. A failed element throws in its turn, and the run can go on past it.
  std::optional<Batch> next() {
    Batch batch;
    if (fetch(HR_FOREVER, batch) != HR_OK) return std::nullopt;
    return batch;
  }

  // Returns HR_OK and fills `out`, or else HR_END or HR_TIMEOUT.
  hr_status next_for(std::chrono::milliseconds patience, Batch &out) {
    return fetch(int32_t(std::clamp<int64_t>(patience.count(), 0, INT32_MAX)), out);
  }

  // What a range-for steps through. A batch is released at the next step, unless it is moved out.
  class Cursor {
   public:
    using iterator_category = std::input_iterator_tag;
    using value_type = Batch;
    using difference_type = std::ptrdiff_t;
    using pointer = Batch *;
    using reference = Batch &;

    explicit Cursor(Iterator *run = nullptr) : run_(run) {}
    Batch &operator*() const { return run_->current_; }
    Batch *operator->() const { return &run_->current_; }
    Cursor &operator++() {
      run_->current_ = Batch();  // First, so that its memory can serve again.
      if (run_->fetch(HR_FOREVER, run_->current_) != HR_OK) run_ = nullptr;
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(const Cursor &other) const { return run_ == other.run_; }
    bool operator!=(const Cursor &other) const { return run_ != other.run_; }

   private:
    Iterator *run_;
  };

  Cursor begin() { return ++Cursor(this); }
  Cursor end() { return Cursor(); }

  // The JSON that Dataset::resume goes on from, as C and Python do. `unread` is how many of the
  // latest elements the program has received but not used.
  std::string state(int64_t unread = 0) const { return detail::text(hr_iterator_state, handle_, unread); }
  int64_t epoch() const { return Json::raw(state())["epoch"].as<int64_t>(); }

  Json origins(int64_t unread = 0) const { return Json::raw(detail::text(hr_iterator_origins, handle_, unread)); }
  Json stats() const { return Json::raw(detail::text(hr_iterator_stats, handle_)); }
  std::string explain() const { return detail::text(hr_iterator_explain, handle_); }
  // Trace Event JSON, for Perfetto. It needs with_options({{"trace", true}}).
  std::string trace() const { return detail::text(hr_iterator_trace, handle_); }

  // Cancels the run. A thread that is waiting for a batch gets a ClosedError.
  void close() noexcept { hr_iterator_close(handle_); }

  // Hands the run to a consumer of Arrow's C Stream Interface, which must release the stream.
  void export_to(ArrowArrayStream *out) && {
    auto owner = std::make_unique<Streaming>();
    detail::call(hr_iterator_stream, handle_, &owner->inner);
    owner->handle = std::exchange(handle_, 0);
    *out = {[](ArrowArrayStream *s, ArrowSchema *schema) { return inner(s)->get_schema(inner(s), schema); },
            [](ArrowArrayStream *s, ArrowArray *array) { return inner(s)->get_next(inner(s), array); },
            [](ArrowArrayStream *s) { return inner(s)->get_last_error(inner(s)); },
            [](ArrowArrayStream *s) {
              std::unique_ptr<Streaming> ending(static_cast<Streaming *>(s->private_data));
              ending->inner.release(&ending->inner);
              hr_iterator_free(ending->handle);
              s->release = nullptr;
            },
            owner.release()};
  }

  hr_iterator handle() const { return handle_; }

 private:
  struct Streaming {
    ArrowArrayStream inner;
    hr_iterator handle;
  };

  static ArrowArrayStream *inner(ArrowArrayStream *outer) { return &static_cast<Streaming *>(outer->private_data)->inner; }

  hr_status fetch(int32_t timeout_ms, Batch &out) {
    hr_batch given = {};
    hr_error error;
    hr_status status = hr_iterator_next(handle_, timeout_ms, &given, &error);
    if (status == HR_OK) out = Batch(given);
    if (given.notices) pass_on_notices();
    return detail::check(status, error);
  }

  void pass_on_notices() const {
    for (const Json &notice : Json::raw(detail::text(hr_iterator_notices, handle_)).items()) {
      if (Json token = notice["token"]; !token.is_null()) detail::lasting<detail::Thrown>().take(token.as<int64_t>());
      std::string kind = notice["kind"].as<std::string>(), message = notice["message"].as<std::string>();
      if (kind == "skipped") detail::warn("skipped " + message);
      if (kind == "warning" || kind == "log") detail::warn(message);
    }
  }

  hr_iterator handle_;
  Batch current_;
};

// Returns one state for the state() of every rank at one step. After a split_by_rank with "lanes", it
// restores any rank of any world whose size divides them.
inline std::string merge_states(const std::vector<std::string> &states) {
  std::string list;
  for (const std::string &state : states) list += (list.empty() ? "" : ",") + state;
  return detail::text(hr_states_merge, ("[" + list + "]").c_str());
}

}  // namespace headrace

#endif
