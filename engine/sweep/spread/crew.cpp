// The clerk, and the end of a crew.
#include "engine/sweep/spread/crew.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace covey::engine {
namespace {

constexpr double kSecondsBetweenLooksAtTheDoor = 0.02;

}  // namespace

Crew::Crew(Ranks& ranks, std::vector<std::string> names)
    : ranks_(ranks), names_(std::move(names)), has_left_(names_.size()) {
  has_left_[0] = true;
  clerk_ = std::jthread([this](const std::stop_token& closing) { clerk(closing); });
}

Crew::~Crew() {
  try {
    stop(kSecondsToLeave);
    clerk_ = {};
    for (int worker = 1; worker < ranks_.count(); ++worker) send(worker, Dismissal{});
  } catch (...) {  // NOLINT(bugprone-empty-catch): the run has its result or its error already.
  }
}

void Crew::clerk(const std::stop_token& closing) {
  int from = 0;
  try {
    while (!closing.stop_requested()) {
      from = 0;
      const std::optional<Ranks::Letter> letter = ranks_.receive(kSecondsBetweenLooksAtTheDoor);
      if (!letter) continue;
      from = letter->from;
      take_in(from, letter->loss ? Left::because_of(letter->loss) : unseal(letter->bytes));
    }
  } catch (...) {
    const std::scoped_lock lock(mutex_);
    unread_.push_back({from, Left::because_of(std::current_exception())});
    given_up_ = true;
    changed_.notify_all();
  }
}

void Crew::take_in(int worker, Contents contents) {
  const std::scoped_lock lock(mutex_);
  if (has_left_[worker]) return;
  has_left_[worker] = std::holds_alternative<Left>(contents);
  if (std::holds_alternative<Done>(contents) && draw_) {
    if (std::optional<Hand> hand = draw_(worker)) send(worker, std::move(*hand));
  }
  unread_.push_back({worker, std::move(contents)});
  changed_.notify_all();
}

std::optional<Crew::News> Crew::read(double seconds) {
  std::unique_lock lock(mutex_);
  if (seconds > 0) {
    changed_.wait_for(lock, std::chrono::duration<double>(seconds),
                      [&] { return !unread_.empty(); });
  }
  if (unread_.empty()) return std::nullopt;
  News news = std::move(unread_.front());
  unread_.pop_front();
  return news;
}

void Crew::deal(Draw draw) {
  const std::scoped_lock lock(mutex_);
  draw_ = std::move(draw);
  for (int worker = 1; worker < ranks_.count(); ++worker) {
    if (std::optional<Hand> hand = draw_(worker)) send(worker, std::move(*hand));
  }
}

std::vector<std::string> Crew::stop(double seconds) {
  std::unique_lock lock(mutex_);
  draw_ = {};
  if (!std::exchange(told_to_stop_, true)) {
    for (int worker = 1; worker < ranks_.count(); ++worker) send(worker, Stop{});
  }
  const auto all_left = [&] { return std::count(has_left_.begin(), has_left_.end(), false) == 0; };
  changed_.wait_for(lock, std::chrono::duration<double>(seconds),
                    [&] { return given_up_ || all_left(); });
  given_up_ |= seconds >= kSecondsToLeave && !all_left();
  std::vector<std::string> late;
  for (std::size_t worker = 0; worker < names_.size(); ++worker) {
    if (!has_left_[worker]) late.push_back(names_[worker]);
  }
  return late;
}

}  // namespace covey::engine
