// Messages of any size over MPI, by calls that never wait.
#pragma once

#include <cstdint>
#include <deque>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "frontends/mpi/library.h"

namespace covey::mpi {

/// For one thread at a time. Nothing moves unless it is polled.
class Wire {
 public:
  enum class Tag : std::uint8_t { piece, letter, heartbeat, farewell };

  struct Parcel {
    int rank = 0;  ///< The other end.
    Tag tag = Tag::letter;
    std::string bytes{};
  };

  explicit Wire(const Library& mpi) : mpi_(mpi) {}

  void send(Parcel parcel);

  /// What has come, in each sender's order. An empty piece says that a long parcel is on its way.
  std::vector<Parcel> poll();

  bool is_sending() const { return !sending_.empty(); }
  bool is_busy() const { return is_sending() || !receiving_.empty(); }

 private:
  struct Sending {
    std::string bytes;
    std::vector<MPI_Request> requests{};
  };

  struct Receiving {
    Tag tag;
    std::string bytes;
    MPI_Request request{};
  };

  bool is_done(MPI_Request& request) const;
  void start_receiving();

  const Library& mpi_;
  // MPI holds pointers into the elements, so these containers never move them.
  std::list<Sending> sending_;
  std::map<int, std::deque<Receiving>> receiving_;
  std::map<int, std::string> unfinished_;  ///< The pieces so far, by sender.
};

}  // namespace covey::mpi
