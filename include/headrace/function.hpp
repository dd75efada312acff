// The program's own functions as steps. hr_callback in headrace.h gives the rules.
#ifndef HEADRACE_FUNCTION_HPP
#define HEADRACE_FUNCTION_HPP

#include <cerrno>
#include <new>
#include <random>
#include <system_error>

#include "rows.hpp"

namespace headrace {

// The arguments of one call: some elements as rows, or one batch. They can only be read.
class Call : public detail::Columns<false> {
 public:
  explicit Call(hr_call *call) : Columns(call->arguments), call_(call) {}

  // Copies results. Emit all of a call's at once, or a few rows at a time.
  void emit(const Rows &rows) const {
    detail::call(hr_call_emit, call_, rows.type().text().c_str(), rows.size(), rows.buffers().data(),
                 int64_t(rows.buffers().size()));
  }

  // In random_map, a generator that depends only on the seed, the epoch and this element.
  std::mt19937_64 rng(int64_t element = 0) const {
    if (!call_->seeds || element < 0 || element >= batch_.elements) {
      throw PlanError("rng() is for random_map, and takes the number of one of the call's elements.");
    }
    return std::mt19937_64(call_->seeds[4 * element]);
  }

  // In a generator, the number of the first row that is wanted, and how many rows would suit.
  int64_t position() const { return call_->position; }
  int64_t wanted() const { return batch_.elements; }

  // A value that lasts through this thread's calls in this pass. The first call makes it from the
  // arguments, and later ones must ask for the same type.
  template <class State, class... Arguments>
  State &state(Arguments &&...arguments) const {
    if (!call_->state) {
      call_->state = new State(std::forward<Arguments>(arguments)...);
      call_->release_state = [](void *state) { delete static_cast<State *>(state); };
    }
    return *static_cast<State *>(call_->state);
  }

  hr_call *handle() const { return call_; }

 private:
  hr_call *call_;
};

// Emits the results of a map, a filter or a sequence. What it throws reaches the consumer as itself.
using Function = std::function<void(const Call &)>;

// Emits rows from position() on, and returns whether more may follow.
using Generator = std::function<bool(const Call &)>;

namespace detail {

using Body = std::function<hr_status(const Call &)>;

inline Body body_of(Function function) {
  return [function = std::move(function)](const Call &call) -> hr_status {
    function(call);
    return HR_OK;
  };
}

// Whether an exception, or one nested in it, would have struck a sound element as well. A refused
// connection or a timeout is left out: to a function that fetches URLs, it is a dead link.
inline bool is_outage(const std::exception &thrown) noexcept {
  // A bad length in the data is not a lack of memory.
  if (dynamic_cast<const std::bad_alloc *>(&thrown)) return !dynamic_cast<const std::bad_array_new_length *>(&thrown);
  if (auto *own = dynamic_cast<const Error *>(&thrown); own && own->outage()) return true;
  if (auto *system = dynamic_cast<const std::system_error *>(&thrown)) {
    const std::error_code &code = system->code();
    const bool has_errno = code.category() == std::generic_category() || code.category() == std::system_category();
    for (int number :
         {EMFILE, ENFILE, ENOMEM, ENOBUFS, ENOSPC, EDQUOT, EROFS, EIO, ESTALE, ENOTCONN, ENODEV, ENETDOWN}) {
      if (has_errno && code.value() == number) return true;
    }
  }
  try {
    std::rethrow_if_nested(thrown);
  } catch (const std::exception &cause) {
    return is_outage(cause);
  } catch (...) {
    return false;
  }
  return false;
}

// Call it while an exception is being handled.
inline hr_status report(hr_error *error, hr_status status, const char *message, bool outage) noexcept {
  std::snprintf(error->message, sizeof error->message, "%s", message);
  error->token = outage ? HR_OUTAGE : 0;
  if (status == HR_FUNCTION_ERROR) error->token += lasting<Thrown>().keep(std::current_exception());
  return status;
}

inline hr_status run_body(void *body, hr_call *call, hr_error *error) noexcept {
  try {
    return (*static_cast<const Body *>(body))(Call(call));
  } catch (const Error &thrown) {
    // A wrong column name stays a plan error, which ignore_errors does not hide.
    return report(error, thrown.status(), thrown.what(), is_outage(thrown));
  } catch (const std::exception &thrown) {
    return report(error, HR_FUNCTION_ERROR, thrown.what(), is_outage(thrown));
  } catch (...) {
    return report(error, HR_FUNCTION_ERROR, "it threw something that is not a std::exception", false);
  }
}

}  // namespace detail
}  // namespace headrace

#endif
