// A worker's side of the letters.
#include "engine/sweep/spread/assistant.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "engine/ops/ops.h"
#include "engine/sweep/resume.h"
#include "engine/sweep/spread/agreement.h"
#include "engine/sweep/spread/worker.h"

namespace covey::engine {
namespace {

constexpr double kSecondsBetweenTallies = 0.1;
constexpr double kSecondsBetweenQuestions = 0.05;
/// Running members are sent home for the dealer's tables and checkpoints this often, unless that
/// would go beyond this rate.
constexpr double kSecondsBetweenStandings = 5;
constexpr double kStandingBytesPerSecond = 2e7;
/// Small members share a letter.
constexpr Index kBytesPerLetter = 4 << 20;

/// With its optimizer's state and its best weights.
Index standing_bytes(const Member& member) {
  const Plan& plan = member.trial->program->plan;
  return plan.state_bytes() + plan.bytes[Storage::weights];
}

/// What sending a member does with its weights.
enum class Sending : std::uint8_t { copy, give_up };

class Assistant {
 public:
  /// `go_on` is the caller's own callback, if any.
  Assistant(Ranks& ranks, std::function<bool(const Progress&)> go_on)
      : ranks_(ranks), go_on_(std::move(go_on)) {}

  /// Tells the dealer how `work` ended, and waits to be dismissed.
  void attend(const std::function<void()>& work) {
    Left left;
    try {
      work();
    } catch (...) {
      if (dealer_lost_) throw;
      left = Left::because_of(std::current_exception());
    }
    send(std::move(left));
    while (!dismissed_) listen(kSecondsBetweenQuestions);
  }

  Welcome greet() {
    send(own_hello());
    if (!wait_for(welcome_)) throw Interrupted("interrupted");
    return *welcome_;
  }

  /// Until it serves, it keeps quiet: the dealer meets the same things and says them.
  Context connect(Context context) {
    context.on_message = [this](const Message& message) {
      if (worker_) send(message);
    };
    context.on_progress = [this](const Progress& progress) {
      progress_ = progress;
      if (worker_ && since_tally_.seconds() >= kSecondsBetweenTallies) send_tally();
      return keeps_on(0);
    };
    return context;
  }

  void serve(const Job& job, Runtime& runtime, int sharers, Terms terms) {
    Ready ready = readiness_of(job, runtime);
    ready.terms = std::move(terms);
    send(std::move(ready));
    Worker worker(job, runtime, sharers);
    worker_ = &worker;
    try {
      while (wait_for(hand_)) play(*std::exchange(hand_, std::nullopt), job, runtime);
    } catch (...) {
      worker_ = nullptr;
      throw;
    }
    worker_ = nullptr;
  }

 private:
  void send(Contents contents) { ranks_.send(0, seal(std::move(contents))); }

  void listen(double seconds) {
    const std::optional<Ranks::Letter> letter = ranks_.receive(seconds);
    if (!letter) return;
    dealer_lost_ = static_cast<bool>(letter->loss);
    if (dealer_lost_) std::rethrow_exception(letter->loss);
    Contents contents = unseal(letter->bytes);
    if (auto* welcome = std::get_if<Welcome>(&contents)) welcome_ = std::move(*welcome);
    if (auto* hand = std::get_if<Hand>(&contents)) hand_ = std::move(*hand);
    stopped_ |= std::holds_alternative<Stop>(contents);
    dismissed_ |= std::holds_alternative<Dismissal>(contents);
  }

  bool keeps_on(double seconds) {
    listen(seconds);
    return !stopped_ && (!go_on_ || go_on_(progress_));
  }

  /// Returns false if the dealer says to stop first.
  template <class Expected>
  bool wait_for(const std::optional<Expected>& expected) {
    while (!expected && !stopped_) {
      if (!keeps_on(kSecondsBetweenQuestions) && !stopped_) throw Interrupted("interrupted");
    }
    return !stopped_;
  }

  void play(Hand hand, const Job& job, Runtime& runtime) {
    std::deque<Member> storage;
    std::vector<Member*> members;
    Begun begun;
    for (Standing& standing : hand.members) {
      const MemberId id = MemberId::parse(begun.members.emplace_back(standing.result.id)).value();
      members.push_back(
          &storage.emplace_back(id, job.trials.at(id.trial - job.trials.front().number)));
      standing.move_into(storage.back());
    }
    send(std::move(begun));

    const std::string phase = members.front()->id.fold ? "search" : "refit";
    const double period = job.spec["train.checkpoint_seconds"].real();
    double shortest_pause = 0;
    Stopwatch since_standings;
    const auto has_waited = [&](double seconds) {
      return since_standings.seconds() >= std::max(seconds, shortest_pause);
    };
    const auto before_pack = [&](std::span<Member* const> pack) {
      shortest_pause = static_cast<double>(std::ssize(pack) * standing_bytes(*pack.front())) /
                       kStandingBytesPerSecond;
      since_standings = {};
    };
    const auto at_rest = [&](std::span<Member* const> pack) {
      if (!has_waited(std::min(kSecondsBetweenStandings, period))) return;
      const auto is_behind = [&](const Member* member) { return hand.stretch.is_behind(*member); };
      if (!std::ranges::all_of(pack, is_behind)) send_standings(pack, Sending::copy);
      since_standings = {};
    };
    std::span<Member* const> unsent = members;
    const auto after_pack = [&](std::span<Member* const> pack) {
      send_standings(pack, Sending::give_up);
      unsent = unsent.subspan(pack.size());
    };

    try {
      worker_->train(members, hand.stretch,
                     {.on_steps = [&] { return runtime.report({phase}); },
                      .wants_rest = [&] { return has_waited(period); },
                      .before_pack = before_pack,
                      .at_rest = at_rest,
                      .after_pack = after_pack});
    } catch (const Interrupted&) {
      send_standings(unsent, Sending::give_up);
      send_tally();
      throw;
    }
    send_tally();
    send(Done{std::ssize(members)});
  }

  void send_standings(std::span<Member* const> members, Sending weights) {
    std::vector<Standing> standings;
    Index bytes = 0;
    for (Member* member : members) {
      if (member->result.state == State::failed) continue;  // The dealer's copy is the sound one.
      bytes += standing_bytes(*member);
      standings.push_back(weights == Sending::copy ? Standing::copy_of(*member)
                                                   : Standing::taken_from(*member));
      if (bytes < kBytesPerLetter) continue;
      send(std::exchange(standings, {}));
      bytes = 0;
    }
    if (!standings.empty()) send(std::move(standings));
  }

  void send_tally() {
    send(worker_->tally());
    since_tally_ = {};
  }

  Ranks& ranks_;
  std::function<bool(const Progress&)> go_on_;
  Progress progress_;
  Worker* worker_ = nullptr;  ///< While it serves.
  Stopwatch since_tally_;

  // What the dealer has said.
  std::optional<Welcome> welcome_;
  std::optional<Hand> hand_;
  bool stopped_ = false;
  bool dismissed_ = false;
  bool dealer_lost_ = false;
};

}  // namespace

void assist_on_card(const Job& job, Context context, Ranks& cards) {
  Assistant assistant(cards, {});
  assistant.attend([&] {
    Runtime runtime(assistant.connect(std::move(context)), job.cuda_options);
    job.prepare(runtime.device());
    assistant.serve(job, runtime, cards.count(), {});
  });
}

void assist_as_rank(const Model& model, const Splits& data, const Spec& spec,
                    TrainOptions options) {
  require(options.ranks != nullptr && options.ranks->rank() != 0,
          "assist is for the ranks other than 0, and takes them from its options");
  Assistant assistant(*options.ranks, options.context.on_progress);
  options.context = assistant.connect(options.context);
  assistant.attend([&] {
    const Welcome welcome = assistant.greet();
    const TargetInUse target(welcome.target);
    Orders orders = orders_for(model, spec, options);
    orders.options.out.clear();
    Job job(orders.model, data, orders.entries, orders.options, {}, welcome.seat);
    assistant.serve(job, job.runtime, welcome.seat.count, terms_of(job));
  });
}

}  // namespace covey::engine
