// Lets libpng and libjpeg, whose error handlers must not return, fail back into C++.
#pragma once

#include <array>
#include <csetjmp>
#include <cstdio>

namespace covey::io {

class ErrorTrap {
 public:
  /// Returns false if `calls` ended in spring(). The jump runs no destructors, so `calls` must
  /// hold no object that has one while it is inside the library.
  template <typename Calls>
  [[nodiscard]] bool run(const Calls& calls) {
    if (setjmp(landing_) != 0) return false;
    call(calls);
    return true;
  }

  [[noreturn]] void spring(const char* message) {
    std::snprintf(message_.data(), message_.size(), "%s", message);
    std::longjmp(landing_, 1);
  }

  const char* message() const { return message_.data(); }

 private:
  /// Keeps the variables of `calls` out of the frame of setjmp, where none may stay in a register.
  template <typename Calls>
  [[gnu::noinline]] static void call(const Calls& calls) {
    calls();
  }

  std::jmp_buf landing_{};
  std::array<char, 200> message_{};
};

}  // namespace covey::io
