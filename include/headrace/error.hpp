// Statuses as exceptions, and where warnings go.
#ifndef HEADRACE_ERROR_HPP
#define HEADRACE_ERROR_HPP

#include <cstdio>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>

#include "../headrace.h"

namespace headrace {

class Error : public std::runtime_error {
 public:
  Error(hr_status status, const std::string &message, bool outage = false)
      : runtime_error(message), status_(status), outage_(outage) {}
  hr_status status() const noexcept { return status_; }

  // Whether the host or a store has failed, which says nothing of the data.
  bool outage() const noexcept { return outage_; }

 private:
  hr_status status_;
  bool outage_;
};

template <hr_status Status>
struct ErrorOf : Error {
  explicit ErrorOf(const std::string &message, bool outage = false) : Error(Status, message, outage) {}
};

using PlanError = ErrorOf<HR_PLAN_ERROR>;
using DataError = ErrorOf<HR_DATA_ERROR>;
using StateError = ErrorOf<HR_STATE_ERROR>;
using MemoryLimitError = ErrorOf<HR_MEMORY_LIMIT_ERROR>;
using ClosedError = ErrorOf<HR_CLOSED>;

using WarningHandler = std::function<void(const std::string &message)>;

namespace detail {

// Carries an exception from a function's thread to the consumer's. Nobody takes those that
// ignore_errors skips, so only the latest are kept; an older one arrives as an Error with its text.
class Thrown {
 public:
  int64_t keep(std::exception_ptr exception) {
    std::lock_guard<std::mutex> lock(mutex_);
    kept_.erase(last_ - most_kept);
    kept_[++last_] = std::move(exception);
    return last_;
  }

  std::exception_ptr take(int64_t token) {
    std::lock_guard<std::mutex> lock(mutex_);
    auto entry = kept_.extract(token);
    return entry ? entry.mapped() : nullptr;
  }

 private:
  static constexpr int64_t most_kept = 4096;
  std::mutex mutex_;
  std::map<int64_t, std::exception_ptr> kept_;
  int64_t last_ = 0;
};

// Never destroyed: an iterator that is itself static may still be running at exit.
template <class T>
T &lasting() {
  static T *const value = new T;
  return *value;
}

struct Warnings {
  std::mutex mutex;
  WarningHandler handler = [](const std::string &message) {
    std::fprintf(stderr, "headrace: %s\n", message.c_str());
  };
};

inline void warn(const std::string &message) {
  std::unique_lock<std::mutex> lock(lasting<Warnings>().mutex);
  WarningHandler handler = lasting<Warnings>().handler;
  lock.unlock();
  if (handler) handler(message);
}

inline hr_status check(hr_status status, const hr_error &error) {
  if (status <= HR_TIMEOUT) return status;
  const bool outage = error.token < HR_OUTAGE_END;
  if (std::exception_ptr own = lasting<Thrown>().take(outage ? error.token - HR_OUTAGE : error.token)) {
    std::rethrow_exception(own);
  }
  switch (status) {
    case HR_PLAN_ERROR: throw PlanError(error.message, outage);
    case HR_DATA_ERROR: throw DataError(error.message, outage);
    case HR_STATE_ERROR: throw StateError(error.message);
    case HR_MEMORY_LIMIT_ERROR: throw MemoryLimitError(error.message);
    case HR_CLOSED: throw ClosedError(error.message);
    default: throw Error(status, error.message, outage);
  }
}

// Calls a function whose last parameter is an error, and throws that.
template <class Function, class... Arguments>
hr_status call(Function function, Arguments... arguments) {
  hr_error error;
  return check(function(arguments..., &error), error);
}

// Calls one that returns text.
template <class Function, class... Arguments>
std::string text(Function function, Arguments... arguments) {
  char *given = nullptr;
  call(function, arguments..., &given);
  return std::unique_ptr<char, void (*)(char *)>(given, hr_string_free).get();
}

}  // namespace detail

// Warnings and skipped elements are printed to stderr until this is called. nullptr drops them.
inline void set_warning_handler(WarningHandler handler) {
  std::lock_guard<std::mutex> lock(detail::lasting<detail::Warnings>().mutex);
  detail::lasting<detail::Warnings>().handler = std::move(handler);
}

}  // namespace headrace

#endif
