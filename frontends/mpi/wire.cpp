// Cutting parcels into pieces, and joining them.
#include "frontends/mpi/wire.h"

#include <algorithm>
#include <utility>

namespace covey::mpi {
namespace {

/// MPI counts in ints, and each piece also shows that its sender lives.
constexpr std::size_t kBytesPerPiece = 4 << 20;

}  // namespace

void Wire::send(Parcel parcel) {
  Sending& sending = sending_.emplace_back(Sending{std::move(parcel.bytes)});
  std::size_t sent = 0;
  do {
    const std::size_t size = std::min(kBytesPerPiece, sending.bytes.size() - sent);
    const Tag tag = sent + size == sending.bytes.size() ? parcel.tag : Tag::piece;
    mpi_.isend(sending.bytes.data() + sent, static_cast<int>(size), mpi_.byte, parcel.rank,
               static_cast<int>(tag), mpi_.world, &sending.requests.emplace_back());
    sent += size;
  } while (sent < sending.bytes.size());
}

bool Wire::is_done(MPI_Request& request) const {
  int done = 0;
  MPI_Status status{};
  mpi_.test(&request, &done, &status);
  return done != 0;
}

void Wire::start_receiving() {
  // A probe that finds nothing may itself take in what the next one finds.
  for (int misses = 0; misses < 2;) {
    int found = 0;
    MPI_Status status{};
    mpi_.iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, mpi_.world, &found, &status);
    misses = found != 0 ? 0 : misses + 1;
    if (found == 0) continue;
    int size = 0;
    mpi_.get_count(&status, mpi_.byte, &size);
    Receiving& piece = receiving_[status.MPI_SOURCE].emplace_back(
        Receiving{static_cast<Tag>(status.MPI_TAG), std::string(size, '\0')});
    mpi_.irecv(piece.bytes.data(), size, mpi_.byte, status.MPI_SOURCE, status.MPI_TAG, mpi_.world,
               &piece.request);
  }
}

std::vector<Wire::Parcel> Wire::poll() {
  sending_.remove_if([&](Sending& sending) {
    std::vector<MPI_Request>& requests = sending.requests;
    while (!requests.empty() && is_done(requests.back())) requests.pop_back();
    return requests.empty();
  });
  start_receiving();

  std::vector<Parcel> parcels;
  for (auto& [rank, pieces] : receiving_) {
    for (; !pieces.empty() && is_done(pieces.front().request); pieces.pop_front()) {
      const Receiving& piece = pieces.front();
      std::string& whole = unfinished_[rank].append(piece.bytes);
      parcels.push_back({rank, piece.tag, piece.tag == Tag::piece ? "" : std::exchange(whole, {})});
    }
  }
  std::erase_if(receiving_, [](const auto& each) { return each.second.empty(); });
  return parcels;
}

}  // namespace covey::mpi
