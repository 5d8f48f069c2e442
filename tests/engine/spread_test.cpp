// A run over several ranks, which here are threads.
#include <algorithm>
#include <array>
#include <atomic>
#include <latch>
#include <thread>

#include "engine/sweep/spread/dealer.h"
#include "samples.h"

namespace covey::engine {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;

/// Shows a test each letter that a rank sends, and drops those that it refuses.
class TappedRank final : public Ranks {
 public:
  TappedRank(Ranks& real, std::function<bool(const Contents&)> passes)
      : real_(real), passes_(std::move(passes)) {}

  int rank() const override { return real_.rank(); }
  int count() const override { return real_.count(); }
  std::string host(int rank) const override { return real_.host(rank); }
  void send(int to, std::string bytes) override {
    if (!passes_ || passes_(unseal(bytes))) real_.send(to, std::move(bytes));
  }
  std::optional<Letter> receive(double seconds) override { return real_.receive(seconds); }

 private:
  Ranks& real_;
  std::function<bool(const Contents&)> passes_;
};

class ThreeRanks : public ::testing::Test {
 protected:
  struct Part {
    Model model = models::deepbind();
    Splits data{Dataset::from_sequences(positives(40))};
    Spec spec = short_calibration();
    TrainOptions options{.context = {.threads = 1}};
    std::function<bool(const Contents&)> passes{};
  };

  void give_all(const Part& part) { parts.fill(part); }

  covey::Run together() {
    std::vector<std::jthread> others;
    for (const int rank : {1, 2}) {
      others.emplace_back([this, rank] {
        Part& part = parts.at(rank);
        TappedRank tapped(ranks[rank], part.passes);
        part.options.ranks = &tapped;
        assist(part.model, part.data, part.spec, part.options);
      });
    }
    parts[0].options.ranks = &ranks[0];
    parts[0].options.out = folder / "run";
    return train(parts[0].model, parts[0].data, parts[0].spec, parts[0].options);
  }

  covey::Run alone() {
    return train(parts[0].model, parts[0].data, parts[0].spec, {.out = folder / "alone"});
  }

  std::string read(const std::string& name) const { return testing::read_file(folder / name); }

  /// Each member's worker, as a digit.
  std::string trained_by() const {
    const std::string record = read("run/run.json");
    const std::size_t start = record.find("trained_by");
    std::string digits = record.substr(start, record.find(']', start) - start);
    std::erase_if(digits, [](char letter) { return letter < '0' || letter > '9'; });
    return digits;
  }

  /// Every member is endless, and rank 2 acts once it has sent a member's weights home.
  void once_rank_two_has_trained(const std::function<bool()>& act) {
    Part part;
    part.spec.set("train.steps", 1'000'000'000).set("train.checkpoint_seconds", 0);
    give_all(part);
    parts[2].passes = [this](const Contents& letter) {
      const auto* members = std::get_if<std::vector<Standing>>(&letter);
      if (members != nullptr && !members->front().best_weights.empty())
        sent_home = members->front().result.id;
      return true;
    };
    parts[2].options.context.on_progress = [this, act](const Progress& /*progress*/) {
      return sent_home.empty() || act();
    };
  }

  void expect_remains(const std::string& state) const {
    EXPECT_THAT(read("run/run.json"), HasSubstr("\"state\": \"" + state + "\""));
    EXPECT_THAT(read("run/metrics.csv"), HasSubstr(sent_home + ",10,"));
    const Predictor kept =
        Predictor::load(folder / "run", {models::deepbind()}, {.member = sent_home});
    EXPECT_THAT(kept.members(), ElementsAre(sent_home));
  }

  LocalRanks ranks{{"ash", "ash", "elm"}};
  std::array<Part, 3> parts;
  testing::ScratchFolder folder;
  std::string sent_home;
};

TEST_F(ThreeRanks, GiveWhatOneGivesAndAllTakePart) {
  Part part;
  part.spec.set("sweep.refits", 3);
  part.data.test = Dataset::from_sequences(positives(9, 5));
  give_all(part);
  const covey::Run expected = alone();
  const covey::Run run = together();
  EXPECT_EQ(digests(run), digests(expected));
  EXPECT_EQ(run.summary().samples, expected.summary().samples);
  for (const std::string table : {"members.csv", "metrics.csv", "trials.csv"})
    EXPECT_EQ(read("run/" + table), read("alone/" + table));
  EXPECT_EQ(run.best().predict(part.data.test), expected.best().predict(part.data.test));
  EXPECT_THAT(trained_by().substr(0, 8), AllOf(HasSubstr("0"), HasSubstr("1"), HasSubstr("2")));
  EXPECT_EQ(trained_by().substr(8), "012");
  EXPECT_THAT(read("run/run.json"), HasSubstr("rank 2 on elm: cpu ("));
}

TEST_F(ThreeRanks, ReportOnTheCallersThreadAndSayWhoseAWarningIs) {
  const std::thread::id caller = std::this_thread::get_id();
  std::vector<double> fractions;
  std::string said;
  parts[0].options.context.on_progress = [&](const Progress& progress) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    if (progress.phase == "search") fractions.push_back(progress.fraction);
    return true;
  };
  parts[0].options.context.on_message = [&](const Message& message) {
    EXPECT_EQ(std::this_thread::get_id(), caller);
    said += message.text + '\n';
  };
  parts[2].passes = [&](const Contents& letter) {
    if (std::holds_alternative<Done>(letter)) ranks[2].send(0, seal(Message{.text = "it is hot"}));
    return true;
  };
  for (Part& part : parts) part.spec.assign("model.window={grid=[3, 4]}");
  together();
  EXPECT_TRUE(std::ranges::is_sorted(fractions));
  EXPECT_EQ(fractions.back(), 1);
  EXPECT_THAT(said, AllOf(HasSubstr("\nrank 2 on elm: it is hot"), HasSubstr("window varies")));
  EXPECT_EQ(said.find("window varies"), said.rfind("window varies"));
}

TEST_F(ThreeRanks, GetTheirNextPacksWhileRankZeroIsInTheMiddleOfAStep) {
  Part part{.options = {.context = {.threads = 1}, .pack = 1}};
  part.spec.set("sweep.refits", 0);
  std::latch the_other_seven(7);
  part.passes = [&](const Contents& letter) {
    if (std::holds_alternative<Done>(letter)) the_other_seven.count_down();
    return true;
  };
  give_all(part);
  parts[0].options.context.on_progress = [&](const Progress& /*progress*/) {
    the_other_seven.wait();
    return true;
  };
  together();
  EXPECT_EQ(std::ranges::count(trained_by(), '0'), 1);
}

TEST_F(ThreeRanks, PutLargeMembersInFilesOfTheirOwnAndCarryOneThatDiverges) {
  give_all(
      {.model = mlp(520),
       .data = {linear_rows(20)},
       .spec = Spec::parse("train = { batch = 2, steps = 2 }\n"
                           "optimizer = { name = 'sgd', lr = { grid = [0.01, 1e30, 0.02] } }")});
  const covey::Run run = together();
  EXPECT_EQ(digests(run), digests(alone()));
  EXPECT_EQ(run.summary().members[1].state, State::diverged);
  EXPECT_EQ(trained_by(), "012");
  const auto weights_in = [&](const char* name) {
    return Predictor::load(folder / name, {mlp(520)}, {.member = "t002.f0.s0"})
        .weights("t002.f0.s0");
  };
  EXPECT_TRUE(weights_in("run") == weights_in("alone"));
}

TEST_F(ThreeRanks, ThatDifferAreNamedAndNothingIsWritten) {
  parts[2].data.train = Dataset::from_sequences(positives(40, 7));
  EXPECT_THAT(
      testing::refusal([&] { together(); }),
      AllOf(HasSubstr("rank 2 on elm does not agree"), HasSubstr("checksum of data.train")));
  parts[2] = {};
  parts[1].spec.assign("optimizer.lr={grid=[0.5]}");
  EXPECT_THAT(
      testing::refusal([&] { together(); }),
      AllOf(HasSubstr("rank 1 on ash does not agree"),
            HasSubstr("optimizer.lr is { grid = [0.5] } there"), Not(HasSubstr("checksum"))));
  parts[1].spec.set("optimizer.lr", -1);
  EXPECT_THAT(testing::refusal([&] { together(); }), ::testing::StartsWith("rank 1 on ash: "));
  parts[0].spec = parts[1].spec;
  EXPECT_THAT(testing::refusal([&] { together(); }), Not(HasSubstr("rank")));
  EXPECT_FALSE(std::filesystem::exists(folder / "run"));
}

TEST_F(ThreeRanks, MayReadTheSameDataFromDifferentPaths) {
  for (int rank = 0; rank < 3; ++rank) {
    const std::string records = ">a\nACGTTAC\n>b\nGGATC\n>c\nTTACA\n>d\nCCAGT\n";
    parts.at(rank).data = {};
    parts.at(rank).spec.set("data.train",
                            folder.write(std::to_string(rank) + ".fa", records).string());
  }
  EXPECT_EQ(digests(together()), digests(alone()));
}

TEST_F(ThreeRanks, OneThatThrowsFailsTheRunWhichKeepsWhatItHad) {
  once_rank_two_has_trained([]() -> bool { throw std::runtime_error("the card fell out"); });
  EXPECT_THAT([&] { together(); }, ThrowsMessage<Error>("rank 2 on elm failed: the card fell out"));
  expect_remains("failed");
  EXPECT_THAT(read("run/members.csv"), HasSubstr(sent_home + ",failed"));
}

TEST_F(ThreeRanks, OneThatIsLostDoesToo) {
  once_rank_two_has_trained([&] {
    Ranks::Letter letter{.from = 2, .loss = std::make_exception_ptr(Error("silence"))};
    ranks.deliver(0, std::move(letter));
    return false;
  });
  EXPECT_THAT([&] { together(); }, ThrowsMessage<Error>("rank 2 on elm failed: silence"));
  expect_remains("failed");
}

TEST_F(ThreeRanks, AnyOfThemCanInterruptAll) {
  once_rank_two_has_trained([] { return false; });
  EXPECT_THAT([&] { together(); }, ThrowsMessage<Interrupted>("rank 2 on elm was interrupted"));
  expect_remains("interrupted");

  std::filesystem::remove_all(folder / "run");
  sent_home.clear();
  std::atomic<bool> has_trained = false;
  once_rank_two_has_trained([&] { return has_trained = true; });
  parts[0].options.context.on_progress = [&](const Progress& /*progress*/) { return !has_trained; };
  EXPECT_THROW(together(), Interrupted);
  expect_remains("interrupted");
}

Seating seating_of(const std::vector<Hello>& hellos) {
  return seat_ranks(hellos, std::vector<std::string>{"ash", "ash", "elm"},
                    std::vector<std::string>{"first", "second", "third"});
}

TEST(Seating, SharesTheCoresThatRanksHaveInCommon) {
  const auto threads = [](const std::vector<int>& first, const std::vector<int>& second,
                          int quota) {
    const auto hello = [&](const std::vector<int>& cores) {
      return Hello{"1", {"AVX2"}, cores, std::min(quota, static_cast<int>(cores.size()))};
    };
    const std::vector<Seat> seats = seating_of({hello(first), hello(second), hello(first)}).seats;
    EXPECT_EQ(seats[1].index, 1);
    EXPECT_EQ(seats[2].index, 0);
    return std::array{seats[0].threads, seats[1].threads, seats[2].threads};
  };
  EXPECT_THAT(threads({0, 1, 2, 3, 4}, {0, 1, 2, 3, 4}, 99), ElementsAre(3, 2, 5));
  EXPECT_THAT(threads({0, 1, 2}, {3, 4}, 99), ElementsAre(3, 2, 3));
  EXPECT_THAT(threads({0, 1, 2}, {3, 4, 5}, 2), ElementsAre(1, 1, 2));
  EXPECT_THAT(threads({0}, {0}, 99), Each(1));
}

TEST(Seating, TakesTheBestVectorTargetThatAllHaveAndRefusesAnotherVersion) {
  const Hello wide{"covey 1", {"AVX-512", "AVX2", "portable"}, {0}};
  EXPECT_EQ(seating_of({wide, wide, wide}).warning, "");
  const Seating mixed = seating_of({wide, wide, {"covey 1", {"AVX2", "portable"}, {0}}});
  EXPECT_EQ(mixed.target, "AVX2");
  EXPECT_THAT(mixed.warning, HasSubstr("third lacks AVX-512, which first has"));
  EXPECT_THAT(testing::refusal([&] { seating_of({wide, {"covey 2", wide.targets, {0}}, wide}); }),
              HasSubstr("second runs covey 2, but first runs covey 1"));
}

/// The sizes of the hands when the workers take turns.
std::vector<Index> hands_of(const std::vector<Index>& piles, int workers, Index filling,
                            Index cap = 0) {
  std::vector<Deck::Pile> all;
  all.reserve(piles.size());
  for (const Index members : piles) all.push_back({members, 1, std::vector(workers, filling)});
  Deck deck(all, workers, cap);
  std::vector<Index> sizes;
  std::vector<Index> dealt(piles.size());
  while (const auto cut = deck.draw(static_cast<int>(sizes.size()) % workers)) {
    EXPECT_EQ(cut->first, dealt[cut->pile]);
    dealt[cut->pile] += sizes.emplace_back(cut->count);
  }
  EXPECT_EQ(dealt, piles);
  return sizes;
}

TEST(Deck, GivesEveryWorkerAHandAndKeepsPacksWideForWideDevices) {
  EXPECT_THAT(hands_of({45, 45}, 1, 2), ElementsAre(45, 45));
  EXPECT_THAT(hands_of({45, 45}, 2, 132), ElementsAre(45, 45));
  EXPECT_THAT(hands_of({6}, 2, 132), ElementsAre(3, 3));
  EXPECT_THAT(hands_of({40}, 2, 2), ElementsAre(10, 8, 6, 4, 3, 3, 2, 2, 2));
  EXPECT_THAT(hands_of({20}, 2, 132, 7), Each(::testing::Le(7)));
  for (int workers = 2; workers < 8; ++workers) {
    for (Index members = 1; members < 12; ++members) {
      EXPECT_GE(std::ssize(hands_of({members, 2}, workers, 132)),
                std::min<Index>(workers, members + 2));
    }
  }
}

TEST(Letters, ThatAreCutShortOrTooLongAreRefused) {
  const std::string whole = seal(std::vector<Standing>{
      {{.id = "t000.f0.s0"}, {{10, 0.5, {{"loss", 0.25}}}}, {{"w", {{2}, {1, 2}}}}}});
  EXPECT_EQ(seal(unseal(whole)), whole);
  for (std::size_t size = 0; size < whole.size(); ++size)
    EXPECT_THROW(unseal(whole.substr(0, size)), Error);
  EXPECT_THROW(unseal(whole + "x"), Error);
  EXPECT_THROW(unseal("\x7f"), Error);
}

}  // namespace
}  // namespace covey::engine
