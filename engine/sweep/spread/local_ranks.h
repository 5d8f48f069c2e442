// Ranks that are threads of one process.
#pragma once

#include <covey/ranks.h>

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace covey::engine {

class LocalRanks {
 public:
  /// A rank for each.
  explicit LocalRanks(std::vector<std::string> hosts) : hosts_(std::move(hosts)) {
    for (int rank = 0; rank < std::ssize(hosts_); ++rank) mailboxes_.emplace_back(*this, rank);
  }
  LocalRanks(const LocalRanks&) = delete;
  LocalRanks& operator=(const LocalRanks&) = delete;

  Ranks& operator[](int rank) { return mailboxes_[rank]; }

  void deliver(int to, Ranks::Letter letter) { mailboxes_[to].put(std::move(letter)); }

 private:
  class Mailbox final : public Ranks {
   public:
    Mailbox(LocalRanks& all, int rank) : all_(all), rank_(rank) {}

    int rank() const override { return rank_; }
    int count() const override { return static_cast<int>(all_.hosts_.size()); }
    std::string host(int rank) const override { return all_.hosts_[rank]; }
    void send(int to, std::string bytes) override { all_.deliver(to, {rank_, std::move(bytes)}); }

    std::optional<Letter> receive(double seconds) override {
      std::unique_lock lock(mutex_);
      const std::chrono::duration<double> patience(seconds);
      if (!arrived_.wait_for(lock, patience, [&] { return !letters_.empty(); })) return {};
      Letter letter = std::move(letters_.front());
      letters_.pop_front();
      return letter;
    }

    void put(Letter letter) {
      const std::scoped_lock lock(mutex_);
      letters_.push_back(std::move(letter));
      arrived_.notify_one();
    }

   private:
    LocalRanks& all_;
    int rank_;
    std::mutex mutex_;
    std::condition_variable arrived_;
    std::deque<Letter> letters_;
  };

  std::vector<std::string> hosts_;
  std::deque<Mailbox> mailboxes_;
};

}  // namespace covey::engine
