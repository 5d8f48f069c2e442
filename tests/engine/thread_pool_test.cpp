// The thread pool: who runs which index, loops inside loops, and failures.
#include "engine/plan/thread_pool.h"

#include <covey/error.h>

#include <atomic>
#include <latch>
#include <thread>
#include <vector>

#include "tests/support/support.h"

namespace covey::engine {
namespace {

using ::testing::Each;

TEST(ThreadPool, RunsEveryIndexOnceAndTheFirstOnTheCaller) {
  ThreadPool pool(5);
  for (const int count : {0, 1, 3, 1001}) {
    std::vector<int> calls(count);
    const std::thread::id caller = std::this_thread::get_id();
    pool.for_each(count, [&](std::int64_t index, int thread) {
      ++calls.at(index);
      EXPECT_EQ(thread == 0, std::this_thread::get_id() == caller);
      EXPECT_TRUE(index > 0 || thread == 0);
    });
    EXPECT_THAT(calls, Each(1));
  }
}

TEST(ThreadPool, PassesOnAnExceptionAlsoFromAnInnerLoopAndStaysUsable) {
  ThreadPool pool(3);
  const auto fail_late = [](std::int64_t index, int /*thread*/) {
    if (index == 77) throw InputError("at 77");
  };
  EXPECT_EQ(testing::refusal([&] { pool.for_each(100, fail_late); }), "at 77");
  const auto fail_inside = [&](std::int64_t, int) { pool.for_each(100, fail_late); };
  EXPECT_EQ(testing::refusal([&] { pool.for_each(2, fail_inside); }), "at 77");
  std::atomic<int> calls = 0;
  pool.for_each(2,
                [&](std::int64_t, int) { pool.for_each(5, [&](std::int64_t, int) { ++calls; }); });
  EXPECT_EQ(calls, 10);
}

TEST(ThreadPool, BringsInEveryThreadEvenBeyondTheCores) {
  ThreadPool pool(32);
  for (int loop = 0; loop < 3; ++loop) {
    std::latch all(32);
    std::vector<int> calls(32);
    pool.for_each(32, [&](std::int64_t /*index*/, int thread) {
      ++calls.at(thread);
      all.arrive_and_wait();
    });
    EXPECT_THAT(calls, Each(1));
  }
}

TEST(ThreadPool, AThreadThatIsDoneHelpsWithTheInnerLoopOfAnother) {
  ThreadPool pool(2);
  for (const int busy : {0, 1}) {
    std::latch outer(2);
    std::latch inner(2);
    std::vector<int> calls(2);
    pool.for_each(2, [&](std::int64_t index, int /*thread*/) {
      outer.arrive_and_wait();
      if (index != busy) return;
      pool.for_each(2, [&](std::int64_t /*index*/, int thread) {
        ++calls.at(thread);
        inner.arrive_and_wait();
      });
    });
    EXPECT_THAT(calls, Each(1));
  }
}

TEST(ThreadPool, KeepsLoopsApartHoweverTheyAreNestedAndWhoeverCalls) {
  ThreadPool pool(4);
  const std::function<std::int64_t(int)> leaves = [&](int depth) -> std::int64_t {
    if (depth == 0) return 1;
    std::vector<std::int64_t> by_thread(pool.size());  // Not atomic: each has one writer.
    pool.for_each(3, [&](std::int64_t, int thread) { by_thread.at(thread) += leaves(depth - 1); });
    return by_thread[0] + by_thread[1] + by_thread[2] + by_thread[3];
  };
  const auto repeat = [&] {
    for (int i = 0; i < 300; ++i) ASSERT_EQ(leaves(3), 27);
  };
  const std::jthread other(repeat);
  repeat();
}

}  // namespace
}  // namespace covey::engine
