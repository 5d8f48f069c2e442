// Mustering the workers, and a phase from its first hand to its last.
#include "engine/sweep/spread/dealer.h"

#include <covey/error.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/sweep/spread/assistant.h"

namespace covey::engine {
namespace {

constexpr double kSecondsBetweenReports = 0.05;
/// News may come faster than it is saved, and a request to stop must still be seen.
constexpr double kMostSecondsOfReading = 0.1;
constexpr std::size_t kMostWorkersShown = 8;
/// Members that are under way travel with their state, which is copied for the letter.
constexpr Index kStateBytesPerHand = 256 << 20;

std::span<Member* const> members_in(const std::vector<Group>& groups, const Deck::Cut& cut) {
  return std::span(groups[cut.pile].members).subspan(cut.first, cut.count);
}

}  // namespace

double Group::samples() const {
  double samples = 0;
  for (const Member* member : members) {
    samples += static_cast<double>(stretch.steps_left(*member)) *
               static_cast<double>(member->trial->batch);
  }
  return samples;
}

std::vector<Group> search_groups(Job& job) {
  std::vector<Group> groups;
  std::unordered_map<const Program*, std::size_t> places;
  for (Member& member : job.members) {
    if (!member.id.fold) continue;
    const Trial& trial = *member.trial;
    const auto [place, is_new] = places.emplace(trial.program.get(), groups.size());
    if (is_new) groups.push_back({{}, {trial.steps, trial.steps}});
    groups[place->second].members.push_back(&member);
  }
  return groups;
}

Dealer::Dealer(Job& job, Cluster& cluster)
    : job_(job),
      sharers_(cluster.seat() ? cluster.seat()->count
                              : static_cast<int>(job.runtime.cards().size())),
      own_(job, job.runtime, sharers_),
      crew_(cluster.crew()) {
  if (!cluster.warning().empty() && job.runtime.device().is_host())
    job.runtime.warn(cluster.warning());
  if (crew_ == nullptr && sharers_ > 1) start_cards();
  if (crew_ == nullptr) {
    job.workers = {job.runtime.device().description()};
  } else {
    muster();
  }
  tallies_.resize(job.workers.size());
  job.timings.load = job.timings.total.seconds();
}

Dealer::~Dealer() {
  try {
    if (crew_ != nullptr) crew_->stop(0);  // The clerk must not deal from a job that is gone.
  } catch (...) {  // NOLINT(bugprone-empty-catch): it has stopped dealing before it can throw.
  }
}

void Dealer::start_cards() {
  const std::vector<std::string>& names = job_.runtime.cards();
  cards_.emplace(names);
  crew_ = &card_crew_.emplace((*cards_)[0], names);
  const int threads = std::max(job_.runtime.pool().size() / sharers_, 1);
  for (int card = 1; card < sharers_; ++card) {
    card_threads_.emplace_back(assist_on_card, std::cref(job_),
                               Context{.device = names[card], .threads = threads},
                               std::ref((*cards_)[card]));
  }
}

void Dealer::muster() {
  const std::vector<std::string>& names = crew_->names();
  Runtime& runtime = job_.runtime;
  ready_ = {readiness_of(job_, runtime)};
  if (!cards_) ready_.front().terms = terms_of(job_);
  ready_.resize(names.size());
  for (std::size_t missing = names.size() - 1; missing > 0;) {
    if (!runtime.carry_on()) throw Interrupted("interrupted");
    std::optional<Crew::News> news = crew_->read(kSecondsBetweenReports);
    if (!news) continue;
    if (const auto* left = std::get_if<Left>(&news->contents)) left->raise(names[news->worker]);
    ready_[news->worker] = std::get<Ready>(std::move(news->contents));
    --missing;
  }
  check_terms(ready_, names);

  std::vector<std::string> said = runtime.warnings();
  for (std::size_t worker = 0; worker < names.size(); ++worker) {
    const Ready& ready = ready_[worker];
    job_.workers.push_back(cards_ ? ready.device : names[worker] + ": " + ready.device);
    for (const std::string& warning : ready.warnings) {
      if (std::ranges::count(said, warning) > 0) continue;
      runtime.warn(names[worker] + ": " + warning);
      said.push_back(warning);
    }
  }
  if (const std::string warning = promise_across(ready_, names); !warning.empty())
    runtime.warn(warning);
}

void Dealer::announce_workers() const {
  if (crew_ == nullptr) {
    job_.runtime.announce_device();
    return;
  }
  const std::size_t count = job_.workers.size();
  std::string text = fmt::format("devices of {} workers:", count);
  for (std::size_t worker = 0; worker < std::min(count, kMostWorkersShown); ++worker)
    text += "\n  " + job_.workers[worker];
  if (count > kMostWorkersShown) text += fmt::format("\n  and {} more", count - kMostWorkersShown);
  job_.runtime.note(text);
}

std::vector<Deck::Pile> Dealer::piles_of(const std::vector<Group>& groups) const {
  const auto& programs = job_.programs.all();
  std::vector<Deck::Pile> piles;
  for (const Group& group : groups) {
    const auto& program = group.members.front()->trial->program;
    const auto number = std::ranges::find(programs, program) - programs.begin();
    Deck::Pile& pile = piles.emplace_back();
    pile.members = std::ssize(group.members);
    const Index steps = group.stretch.steps_left(*group.members.back());
    pile.cost = step_flops(program->plan) * static_cast<double>(std::max<Index>(steps, 1));
    if (group.members.front()->result.step > 0)
      pile.most = std::max<Index>(kStateBytesPerHand / program->plan.state_bytes(), 1);
    for (const Ready& ready : ready_) pile.filling_packs.push_back(ready.filling_packs.at(number));
  }
  return piles;
}

std::vector<std::vector<Index>> Dealer::rehearse(const std::vector<Group>& groups) const {
  const int workers = static_cast<int>(job_.workers.size());
  Deck deck(piles_of(groups), workers, job_.options.pack);
  std::vector<std::vector<Index>> hands(groups.size());
  for (int worker = 0; const auto cut = deck.draw(worker); worker = (worker + 1) % workers)
    hands[cut->pile].push_back(cut->count);
  return hands;
}

void Dealer::begin_phase(std::string name) {
  phase_ = std::move(name);
  phase_watch_ = {};
  before_phase_ = longest_;
}

void Dealer::train(std::vector<Group> groups, double later_samples, const Callbacks& callbacks) {
  double total = longest_.settled - before_phase_.settled + later_samples;
  for (Group& group : groups) {
    std::erase_if(group.members,
                  [&](const Member* member) { return group.stretch.is_behind(*member); });
    total += group.samples();
    unfinished_ += std::ssize(group.members);
    if (crew_ == nullptr) continue;
    for (Member* member : group.members) by_id_[member->result.id] = {member, group.stretch};
  }
  std::erase_if(groups, [](const Group& group) { return group.members.empty(); });
  if (groups.empty()) return;

  const auto report = [&](double seconds_to_wait) {
    read_news(seconds_to_wait, callbacks);
    const bool is_over = unfinished_ == 0 && later_samples == 0;
    const double settled = longest_.settled - before_phase_.settled;
    return job_.runtime.report({phase_, is_over ? 1 : std::min(settled / std::max(total, 1.0), 1.0),
                                longest_.samples - before_phase_.samples, phase_watch_.seconds()});
  };
  const Worker::Callbacks own_callbacks{.on_steps = [&] { return report(0); },
                                        .wants_rest = callbacks.wants_rest,
                                        .before_pack =
                                            [&](std::span<Member* const> pack) {
                                              for (Member* member : pack) {
                                                callbacks.bring_back(*member);
                                                member->worker = 0;
                                              }
                                            },
                                        .at_rest =
                                            [&](std::span<Member* const> /*pack*/) {
                                              add_up();
                                              callbacks.at_rest();
                                            },
                                        .after_pack =
                                            [&](std::span<Member* const> pack) {
                                              for (Member* member : pack)
                                                callbacks.set_aside(*member);
                                              unfinished_ -= std::ssize(pack);
                                            }};

  const auto deck = std::make_shared<Deck>(piles_of(groups), static_cast<int>(job_.workers.size()),
                                           job_.options.pack);
  std::optional<Deck::Cut> cut = deck->draw(0);
  if (crew_ != nullptr) {
    job_.runtime.speak_as(crew_->names().front());
    crew_->deal([deck, groups, copy_of = callbacks.copy_of](int worker) -> std::optional<Hand> {
      const std::optional<Deck::Cut> drawn = deck->draw(worker);
      if (!drawn) return std::nullopt;
      Hand hand{.stretch = groups[drawn->pile].stretch};
      for (const Member* member : members_in(groups, *drawn))
        hand.members.push_back(copy_of(*member));
      return hand;
    });
  }
  for (; cut; cut = deck->draw(0))
    own_.train(members_in(groups, *cut), groups[cut->pile].stretch, own_callbacks);
  job_.runtime.speak_as("");
  do {
    if (!report(unfinished_ > 0 ? kSecondsBetweenReports : 0)) throw Interrupted("interrupted");
    callbacks.at_rest();
  } while (unfinished_ > 0);
}

void Dealer::read_news(double seconds, const Callbacks& callbacks) {
  const Stopwatch watch;
  bool changed = false;
  while (auto news = crew_ == nullptr ? std::nullopt : crew_->read(std::exchange(seconds, 0))) {
    if (const auto* left = std::get_if<Left>(&news->contents))
      left->raise(crew_->names()[news->worker]);
    for (Member* member : take_in(*news)) {
      changed = true;
      if (by_id_.at(member->result.id).second.is_behind(*member)) callbacks.set_aside(*member);
    }
    if (watch.seconds() >= kMostSecondsOfReading) break;
  }
  add_up();
  if (changed) callbacks.on_change();
}

/// Returns the members that it has changed.
std::vector<Member*> Dealer::take_in(Crew::News& news) {
  std::vector<Member*> members;
  if (const auto* tally = std::get_if<Tally>(&news.contents)) {
    tallies_[news.worker] = *tally;
  } else if (const auto* done = std::get_if<Done>(&news.contents)) {
    unfinished_ -= done->members;
  } else if (const auto* message = std::get_if<Message>(&news.contents)) {
    job_.runtime.relay({message->level, crew_->names()[news.worker] + ": " + message->text});
  } else if (const auto* begun = std::get_if<Begun>(&news.contents)) {
    for (const std::string& id : begun->members) {
      by_id_.at(id).first->result.state = State::running;
      by_id_.at(id).first->worker = news.worker;
    }
  } else if (auto* standings = std::get_if<std::vector<Standing>>(&news.contents)) {
    for (Standing& standing : *standings) {
      Member& member = *members.emplace_back(by_id_.at(standing.result.id).first);
      standing.move_into(member);
    }
  }
  return members;
}

/// The run's times are those of the worker that took longest.
void Dealer::add_up() {
  tallies_.front() = own_.tally();
  Tally all;
  for (const Tally& tally : tallies_) {
    all.samples += tally.samples;
    all.settled += tally.settled;
    all.train_seconds = std::max(all.train_seconds, tally.train_seconds);
    all.validate_seconds = std::max(all.validate_seconds, tally.validate_seconds);
    all.data_wait_seconds = std::max(all.data_wait_seconds, tally.data_wait_seconds);
  }
  job_.timings.samples = all.samples;
  job_.timings.train = all.train_seconds;
  job_.timings.data_wait = all.data_wait_seconds;
  job_.timings.validate += all.validate_seconds - longest_.validate_seconds;
  longest_ = all;
}

std::vector<std::string> Dealer::halt(double seconds) {
  job_.runtime.speak_as("");
  std::vector<std::string> late;
  if (crew_ != nullptr) late = crew_->stop(seconds);
  while (auto news = crew_ == nullptr ? std::nullopt : crew_->read(0)) take_in(*news);
  add_up();
  return late;
}

}  // namespace covey::engine
