// Threads that share out loops.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

namespace covey::engine {

class ThreadPool {
 public:
  using Body = std::function<void(std::int64_t index, int thread)>;

  /// How long a thread that has a core of its own stays awake with nothing to do.
  static constexpr std::chrono::microseconds kPatience{1000};

  /// How many indices in a row a thread takes at once.
  static constexpr std::int64_t grain(std::int64_t count, int threads) {
    return std::max<std::int64_t>(count / (std::int64_t{16} * threads), 1);
  }

  /// `threads` counts the caller, which is thread 0.
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int size() const { return static_cast<int>(workers_.size()) + 1; }

  /// Calls `body` for each index below `count`, and rethrows the first exception. The caller takes
  /// index 0, and waits only for threads that took an index. No two bodies of a loop run at once
  /// with the same `thread`.
  ///
  /// A body may start a loop of its own, which idle threads then help with. A loop that is nested
  /// deeper, or that another thread starts while the pool is in use, runs on its caller alone.
  void for_each(std::int64_t count, const Body& body);

  /// The same for bodies that need not know their thread, as a value. The pool must outlive it.
  auto sharer() {
    return [this](std::int64_t count, const std::function<void(std::int64_t)>& body) {
      for_each(count, [&](std::int64_t index, int /*thread*/) { body(index); });
    };
  }

 private:
  class Board;

  void stop();

  std::unique_ptr<Board> board_;
  std::vector<std::thread> workers_;
};

}  // namespace covey::engine
