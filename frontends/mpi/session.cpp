// The ranks over MPI.
//
// MPI spins while it waits, and moves a long message only while it is called. So one thread, the
// postman, makes all calls after the start: it polls, and sleeps longer the less there is to do.
// MPI also does not notice that a rank has died, and not every launcher ends the job when one does.
// So the postmen send heartbeats, which come however long a step or a disk takes.
#include "frontends/mpi/session.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "frontends/mpi/wire.h"

namespace covey::mpi {
namespace {

using Duration = std::chrono::duration<double>;
using namespace std::chrono_literals;

constexpr Duration kShortestNap = 100us;
constexpr Duration kLongestBusyNap = 400us;
constexpr Duration kLongestNap = 5ms;
constexpr Duration kBetweenHeartbeats = 2s;
constexpr int kHeartbeatsMissedWhenLost = 30;
constexpr int kHeartbeatsToLeave = 5;
constexpr char kBadInput = 2;  ///< As an exit status.

class MpiSession final : public Session {
 public:
  explicit MpiSession(const Launcher& launcher) {
    int threading = 0;
    int size = 0;
    mpi_.init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading);
    mpi_.comm_rank(mpi_.world, &rank_);
    mpi_.comm_size(mpi_.world, &size);
    if (size != launcher.ranks || threading < MPI_THREAD_SERIALIZED) {
      mpi_.finalize();
      if (size == launcher.ranks)
        throw InputError("this MPI was built without support for threads");
      throw InputError(fmt::format(
          "{} ranks were started, but MPI sees {}; use the mpirun of the MPI that covey was built "
          "with, or srun --mpi=pmix; or set COVEY_MPI=off to train in this process alone",
          launcher.ranks, size));
    }
    gather_hosts(size);
    for (int other = 0; other < size; ++other) {
      if ((other == 0) != (rank_ == 0)) peers_[other] = {};
    }
    postman_ = std::jthread([this](const std::stop_token& closing) { make_rounds(closing); });
  }

  int rank() const override { return rank_; }
  int count() const override { return static_cast<int>(hosts_.size()); }
  std::string host(int rank) const override { return hosts_.at(rank); }

  void send(int to, std::string bytes) override {
    const std::scoped_lock lock(mutex_);
    outbox_.push_back({to, Wire::Tag::letter, std::move(bytes)});
    posted_.notify_one();
  }

  std::optional<Letter> receive(double seconds) override {
    std::unique_lock lock(mutex_);
    if (seconds > 0) delivered_.wait_for(lock, Duration(seconds), [&] { return !inbox_.empty(); });
    if (inbox_.empty()) return std::nullopt;
    Letter letter = std::move(inbox_.front());
    inbox_.pop_front();
    return letter;
  }

  bool has_lost_rank_zero() const override {
    const std::scoped_lock lock(mutex_);
    return rank_ != 0 && peers_.at(0).state == Peer::State::lost;
  }

  void leave(int status, const std::string& reason) override {
    {
      const std::scoped_lock lock(mutex_);
      for (const auto& [other, peer] : peers_)
        outbox_.push_back({other, Wire::Tag::farewell, static_cast<char>(status) + reason});
      leaving_ = true;
      posted_.notify_one();
    }
    postman_.join();
    if (all_are(Peer::State::left)) {
      mpi_.finalize();
    } else {
      mpi_.abort(mpi_.world, status);
    }
  }

 private:
  /// Rank 0 for the others, and the others for rank 0.
  struct Peer {
    enum class State : std::uint8_t { present, left, lost };

    State state = State::present;
    int missed = 0;  ///< Our own heartbeats since it was last heard. A suspended job counts none.
  };

  void gather_hosts(int size) {
    constexpr std::size_t kBytes = MPI_MAX_PROCESSOR_NAME;
    std::string own(kBytes, '\0');
    std::string all(size * kBytes, '\0');
    int length = 0;
    mpi_.get_processor_name(own.data(), &length);
    mpi_.allgather(own.data(), kBytes, mpi_.byte, all.data(), kBytes, mpi_.byte, mpi_.world);
    for (std::size_t at = 0; at < all.size(); at += kBytes) hosts_.emplace_back(&all[at]);
  }

  bool all_are(Peer::State state) const {
    return std::ranges::all_of(peers_,
                               [&](const auto& each) { return each.second.state == state; });
  }

  /// A rank other than 0 waits for as long as rank 0 lives, which has the run to finish.
  bool is_over() const {
    if (!leaving_) return false;
    const auto is_lost = [](const auto& each) { return each.second.state == Peer::State::lost; };
    return std::ranges::any_of(peers_, is_lost) ||
           (rank_ == 0 && heartbeats_since_leaving_ > kHeartbeatsToLeave) ||
           (all_are(Peer::State::left) && outbox_.empty() && !wire_.is_sending());
  }

  void make_rounds(const std::stop_token& closing) {
    auto last_heartbeat = std::chrono::steady_clock::now();
    Duration nap = kShortestNap;
    std::unique_lock lock(mutex_);
    while (!closing.stop_requested() && !is_over()) {
      std::vector<Wire::Parcel> outgoing = std::exchange(outbox_, {});
      lock.unlock();
      for (Wire::Parcel& parcel : outgoing) wire_.send(std::move(parcel));
      std::vector<Wire::Parcel> incoming = wire_.poll();
      lock.lock();
      for (Wire::Parcel& parcel : incoming) take_in(std::move(parcel));
      if (const auto now = std::chrono::steady_clock::now();
          now - last_heartbeat >= kBetweenHeartbeats) {
        last_heartbeat = now;
        beat();
      }
      nap = outgoing.empty() && incoming.empty()
                ? std::min(2 * nap, wire_.is_busy() ? kLongestBusyNap : kLongestNap)
                : kShortestNap;
      posted_.wait_for(lock, nap, [&] { return !outbox_.empty(); });
    }
  }

  void take_in(Wire::Parcel parcel) {
    Peer& peer = peers_.at(parcel.rank);
    peer.missed = 0;
    if (peer.state != Peer::State::present) return;
    if (parcel.tag == Wire::Tag::letter) deliver({parcel.rank, std::move(parcel.bytes)});
    if (parcel.tag != Wire::Tag::farewell) return;
    peer.state = Peer::State::left;
    const std::string reason =
        parcel.bytes.size() > 1 ? parcel.bytes.substr(1) : "it ended before the run did";
    deliver({.from = parcel.rank,
             .loss = parcel.bytes.front() == kBadInput ? std::make_exception_ptr(InputError(reason))
                                                       : std::make_exception_ptr(Error(reason))});
  }

  void beat() {
    if (leaving_) ++heartbeats_since_leaving_;
    for (auto& [other, peer] : peers_) {
      if (!leaving_ && peer.state != Peer::State::lost)
        outbox_.push_back({other, Wire::Tag::heartbeat});
      if (peer.state != Peer::State::present || ++peer.missed <= kHeartbeatsMissedWhenLost)
        continue;
      peer.state = Peer::State::lost;
      const Error silence(fmt::format("nothing has been heard from {} for {} seconds",
                                      other == 0 ? "rank 0 on " + hosts_[0] : "it",
                                      kBetweenHeartbeats.count() * kHeartbeatsMissedWhenLost));
      deliver({.from = other, .loss = std::make_exception_ptr(silence)});
    }
  }

  void deliver(Letter letter) {
    inbox_.push_back(std::move(letter));
    delivered_.notify_one();
  }

  Library mpi_;
  Wire wire_{mpi_};  ///< The postman's alone.
  int rank_ = 0;
  std::vector<std::string> hosts_;

  mutable std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable delivered_;
  std::vector<Wire::Parcel> outbox_;
  std::deque<Letter> inbox_;
  std::map<int, Peer> peers_;
  bool leaving_ = false;
  int heartbeats_since_leaving_ = 0;
  std::jthread postman_;
};

}  // namespace

std::unique_ptr<Session> join(const Launcher& launcher) {
  return std::make_unique<MpiSession>(launcher);
}

}  // namespace covey::mpi
