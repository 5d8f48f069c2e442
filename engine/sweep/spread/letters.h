// All that the dealer and the other workers say to each other, in the order in which it is said.
#pragma once

#include <exception>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "engine/train/member.h"

namespace covey::engine {

/// A rank's first letter. It must stay as it is, so that any two versions can tell that they
/// differ.
struct Hello {
  std::string version{};
  std::vector<std::string> targets{};  ///< The CPU's vector targets, best first.
  std::vector<int> cores{};            ///< Its affinity mask ...
  int allowed_cores = 1;               ///< ... and how many of them its quota allows.
};

/// The dealer's answer.
struct Welcome {
  Seat seat{};
  std::string target{};
};

/// What decides a member's weights, each under the name that a message gives it.
using Terms = std::map<std::string, std::string, std::less<>>;

/// A worker has read the data and checked its device.
struct Ready {
  std::string device{};
  std::string model{};
  std::string kernels{};  ///< A checksum of their names and of the libraries' versions.
  Terms terms{};
  std::vector<Index> filling_packs{};  ///< For each program.
  std::vector<std::string> warnings{};
};

/// A member as it stands, on its way to a worker or home.
struct Standing {
  MemberResult result{};
  std::vector<Review> curve{};
  Weights best_weights{};
  MemberState state{};

  static Standing copy_of(const Member& member);
  /// Leaves the member without its weights and state.
  static Standing taken_from(Member& member);
  void move_into(Member& member);
};

/// Members of one program to train. The worker cuts them into packs that fit its memory.
struct Hand {
  std::vector<Standing> members{};
  Stretch stretch{};
};

/// A worker has begun on these members.
struct Begun {
  std::vector<std::string> members{};
};

/// A worker's totals since the run began.
struct Tally {
  double samples = 0;
  double settled = 0;  ///< The samples, and those that retired members were spared.
  double train_seconds = 0;
  double validate_seconds = 0;
  double data_wait_seconds = 0;
};

/// A worker has sent the last standing of each member of its hand, and wants another.
struct Done {
  Index members = 0;
};

/// From the dealer: leave off, and send what there is.
struct Stop {};

/// A worker's last letter: its answer to Stop, or its failure.
struct Left {
  enum class Cause : std::uint8_t { stopped, interrupted, bad_input, failure };

  Cause cause = Cause::stopped;
  std::string text{};

  static Left because_of(const std::exception_ptr& error);
  /// Throws what the worker met, with its name in front.
  [[noreturn]] void raise(const std::string& worker) const;
};

/// The dealer's last letter. No letter of the run is left unread after it.
struct Dismissal {};

using Contents = std::variant<Hello, Left, Stop, Dismissal, Welcome, Ready, Hand, Tally, Message,
                              Begun, std::vector<Standing>, Done>;

std::string seal(Contents contents);
/// Throws Error if the bytes are no letter.
Contents unseal(std::string_view bytes);

}  // namespace covey::engine
