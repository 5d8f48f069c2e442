// The report's page, from run folders that are written here.
#include <fmt/core.h>

#include <algorithm>

#include "fixture.h"
#include "io/csv.h"
#include "io/json.h"
#include "io/report/chart.h"
#include "io/report/page.h"
#include "io/report/pictures.h"
#include "io/run_folder.h"

namespace covey::io::report {
namespace {

using ::testing::Not;

const std::string kMarkup = "</script><b onclick='x'>\"&";

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

std::vector<Html> labels_of(const Axis& axis) {
  std::vector<Html> labels(axis.ticks.size());
  std::ranges::transform(axis.ticks, labels.begin(), &Axis::Tick::label);
  return labels;
}

/// A complete run of three trials: the winner, one that was pruned, and one that diverged.
class Report : public FileTest {
 protected:
  Report() {
    folder.write("spec.toml", R"(
      model.name = "net"
      data.train = "/data/peaks.fa"
      optimizer.lr = { log_uniform = [1e-4, 1] })");
    folder.write("trials.csv",
                 "trial,state,mean,std,n,best_step,optimizer.lr\n"
                 "t001,complete,0.25,0.01,2,200,0.0123456\n"
                 "t000,pruned,0.5,,1,100,0.0002\n"
                 "t002,diverged,,,0,,0.9\n");
    folder.write("members.csv",
                 "member,state,valid_loss,valid_auc\n"
                 "t000.f0.s0,pruned,0.5,0.7\n"
                 "t001.f0.s0,complete,0.24,0.9\n"
                 "t001.f1.s0,complete,0.26,0.8\n"
                 "t002.f0.s0,diverged,,\n");
    folder.write("metrics.csv",
                 "member,step,train_loss,valid_loss,valid_auc\n"
                 "t000.f0.s0,100,0.6,0.5,0.7\n"
                 "t001.f0.s0,100,0.5,0.4,0.8\nt001.f0.s0,200,0.2,0.24,0.9\n"
                 "t001.f1.s0,100,0.5,0.4,0.7\nt001.f1.s0,200,0.2,0.26,0.8\n"
                 "t002.f0.s0,100,inf,,\n");
  }

  std::string page() const {
    folder.write("run.json", format_json(fields));
    return format_page(read_record(folder.path()), "covey");
  }

  void store(const Findings& findings) const {
    folder.write(kFindingsFile, format_findings(findings));
  }

  Settings fields{{"state", "complete"}, {"seconds.total", 10.0}, {"seconds.train", 8.0}};
};

TEST_F(Report, GivesTheAnswerBeforeTheDetails) {
  fields.insert({{"test.best.rows", 1000},
                 {"test.best.auc", 0.91},
                 {"test.ensemble.rows", 1000},
                 {"test.ensemble.auc", 0.93}});
  const std::string html = page();
  EXPECT_THAT(html.substr(0, html.find("<section")),
              AllOf(HasSubstr("<title>net on peaks.fa</title>"),
                    HasSubstr("<h3>Test AUC</h3><b>0.9300</b><p>ensemble; best member 0.9100"),
                    HasSubstr("trial t001, at step 200"),
                    HasSubstr("<span>0.0123</span></b><td><span>0.0001</span> to"),
                    HasSubstr("covey predict " + folder.path().string())));
  EXPECT_THAT(html,
              AllOf(HasSubstr("1 complete, 1 diverged and 1 pruned"), HasSubstr("(log scale)"),
                    HasSubstr("80.0%"), HasSubstr("default-src 'none'"), Not(HasSubstr("nan")),
                    Not(HasSubstr("inf"))));
}

TEST_F(Report, WithoutTestDataItSaysWhatItsFiguresAre) {
  EXPECT_THAT(page(), AllOf(HasSubstr("<h3>Validation AUC</h3><b>0.8500</b>"),
                            HasSubstr("There was no test data"), Not(HasSubstr("<h3>Test"))));
}

TEST_F(Report, AnUnfinishedRunOffersNoModelAndNoFormerFindings) {
  store({.model = "best.covey", .split = "test", .roc = {{0, 0}, {1, 1}}});
  EXPECT_THAT(page(), HasSubstr("ROC curve"));
  for (const auto& [state, words] :
       {std::pair("interrupted", "was interrupted"), std::pair("failed", "This run failed"),
        std::pair("running", "stopped before its end")}) {
    fields["state"] = state;
    EXPECT_THAT(page(), AllOf(HasSubstr(words), HasSubstr("so far"), HasSubstr("covey resume"),
                              Not(HasSubstr("covey predict")), Not(HasSubstr("ROC curve"))));
  }
}

TEST_F(Report, ARunThatHasOnlyItsSpecAndItsLockIsGoing) {
  const RunFolder held(folder / "new");
  held.write(kSpecFile, "model.name = \"net\"");
  EXPECT_THAT(format_page(read_record(held.path()), "covey"),
              AllOf(HasSubstr("still going"), HasSubstr("No trial has a score")));
}

TEST_F(Report, NoTextOfAUserBecomesMarkup) {
  const std::string plain = page();
  folder.write("spec.toml", fmt::format("model.name = {0}\ndata.train = {0}\n"
                                        "model.kind = {{ grid = [{0}, \"b\"] }}\n",
                                        format_value(kMarkup)));
  std::string trials;
  append_csv_row(trials, Value::List{"trial", "state", "mean", "model.kind", "model." + kMarkup});
  append_csv_row(trials, Value::List{kMarkup, kMarkup, 0.5, kMarkup, "two\nlines\xFF"});
  append_csv_row(trials, Value::List{"t001", "complete", 0.6, "b", kMarkup});
  folder.write("trials.csv", trials);
  for (const char* key : {"id", "version", "device", "error"}) fields[key] = kMarkup;
  const std::string url = "data:image/" + kMarkup;
  store({.model = kMarkup,
         .classes = {kMarkup, "b", "c"},
         .confusion = {{0, 1, 3}},
         .denoised = {{kMarkup, url, url, url}},
         .detected = {{kMarkup, url, 8, 8, {{1, 1, 4, 4}}, {{1, 1, 4, 4}}}}});
  std::string html = page();
  store({.motifs = {{kMarkup, 1, 1, {{1, 0, 0, 0}}}}});
  html += format_page(read_record(folder.path()), kMarkup);
  fields["state"] = "failed";
  html += page();

  EXPECT_EQ(occurrences(html, "</script>"), 3 * occurrences(plain, "</script>"));
  EXPECT_THAT(html, AllOf(Not(HasSubstr("<b onclick")), Not(HasSubstr("\xFF")),
                          HasSubstr("&lt;/script&gt;&lt;b onclick=&#39;x&#39;&gt;&quot;&amp;"),
                          HasSubstr("Commonest mistakes"), HasSubstr("Motif 1")));
}

TEST_F(Report, ThePageStopsGrowingWithTheTrials) {
  const auto page_of = [&](int count) {
    std::string trials = "trial,state,mean,optimizer.lr\n";
    std::string members = "member,state,valid_loss\n";
    std::string metrics = "member,step,valid_loss\n";
    for (int i = 0; i < count; ++i) {
      trials += fmt::format("t{},complete,{},{}\n", i, 1 + 1.0 * i / count, (i % 97 + 1) / 100.0);
      members += fmt::format("t{}.f0.s0,complete,1\n", i);
      metrics += fmt::format("t{0}.f0.s0,1,3\nt{0}.f0.s0,2,2\n", i);
    }
    folder.write("trials.csv", trials);
    folder.write("members.csv", members);
    folder.write("metrics.csv", metrics);
    return page();
  };
  const std::string large = page_of(2000);
  EXPECT_LT(large.size(), page_of(1000).size() * 5 / 4);
  EXPECT_THAT(large, AllOf(HasSubstr("<th>t999<"), Not(HasSubstr("<th>t1000<")),
                           HasSubstr("These are the best 1,000")));
}

TEST_F(Report, TheKeyThatDecidesTheRankingIsChartedFirst) {
  std::string trials = "trial,state,mean,model.a,optimizer.peaked\n";
  for (int i = 0; i < 30; ++i)
    trials += fmt::format("t{0},complete,{0},{1},{2}\n", i, i % 3, i % 2 == 0 ? i : -i);
  folder.write("trials.csv", trials);
  const std::string html = page();
  EXPECT_LT(html.find("<h3><code>optimizer.peaked"), html.find("<h3><code>model.a"));
}

TEST_F(Report, ManyClassesBecomeAMapWithTheirMistakesListed) {
  Findings findings;
  for (int i = 0; i < 100; ++i) {
    findings.classes.push_back(fmt::format("kind{}", i));
    findings.confusion.push_back({i, i, 6});
  }
  findings.confusion.push_back({7, 42, 2});
  store(findings);
  EXPECT_THAT(page(),
              AllOf(HasSubstr("M42 7h1v1h-1z"), HasSubstr("<th>kind7<td>kind42<td>2<td>25.0%"),
                    HasSubstr("<th>kind7<td>8<td>75.0%"), Not(HasSubstr("kind99"))));
}

TEST_F(Report, ALettersHeightIsItsShareOfTheColumnsInformation) {
  store({.rna = true,
         .motifs = {{"m", -1, 9, {{0, 0, 0, 1}, {0.5, 0.5, 0, 0}, {.25, .25, .25, .25}}}}});
  const std::string html = page();
  EXPECT_THAT(html, AllOf(HasSubstr("#U\" transform=\"matrix(0.2 0 0 0.600 0 0.0)"),
                          HasSubstr("#C\" transform=\"matrix(0.2 0 0 0.150 20 30.0)"),
                          HasSubstr("lowers the score")));
  EXPECT_EQ(occurrences(html, "<use "), 3);
}

TEST_F(Report, DamagedFindingsCostOnlyTheirOwnPart) {
  const std::string head = R"({"format":1,"model":"","split":"","rows":1,"total":1,)";
  for (const std::string& text :
       {head, head + R"("confusion":[[0,5,1]],"classes":["a"]})", std::string(R"({"format":2})"),
        head + R"("denoised":[{"name":"","noisy":"elsewhere.png"}]})"}) {
    folder.write(kFindingsFile, text);
    EXPECT_THAT(page(), AllOf(HasSubstr("findings.json cannot be read"), HasSubstr("trial t001")));
  }
}

TEST_F(Report, RefusesWhatIsNoRunAndATableThatIsCutShort) {
  EXPECT_THAT(short_refusal([&] { read_record(folder / "none"); }),
              StartsWith("none: no such folder"));
  folder.write("members.csv", "member,state,valid_loss\r\nt000.f0.s0,complete,1\r\nt001.f0");
  EXPECT_THAT(short_refusal([&] { page(); }), StartsWith("members.csv: row 3 has 1 cells"));
}

TEST(ReportAxis, HasRoundTicksThatDifferWhateverItsRange) {
  EXPECT_THAT(labels_of(linear_axis(0, 20000, "")), ElementsAre("0", "5k", "10k", "15k", "20k"));
  EXPECT_THAT(labels_of(log_axis(1e-15, 1e-3, "")),
              ElementsAre("1e-3", "1e-6", "1e-9", "1e-12", "1e-15"));
  for (const auto& [low, high] :
       {Point{0, 0}, {0.69314, 0.69316}, {-3e30, 1e30}, {5, 5}, {1e-9, 1.002e-9}, {1e5, 1e5 + 3}}) {
    std::vector<Html> labels = labels_of(log_axis(low, high, ""));
    EXPECT_GE(labels.size(), 2) << low;
    EXPECT_EQ(std::ranges::adjacent_find(labels), labels.end()) << low;
  }
}

TEST(ReportAxis, OneWildScoreDoesNotSqueezeTheRest) {
  const std::vector<double> scores{0.20, 0.21, 0.22, 0.23, 0.25, 0.3, 9000};
  EXPECT_LT(score_axis("loss", scores, {}, "").high, 0.4);
  EXPECT_GT(score_axis("auc", scores, {}, "").high, 9000);
}

TEST(ReportPictures, DecodeToWhatWasGiven) {
  const auto decoded = [](std::string_view url) {
    constexpr std::string_view kDigits =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    url.remove_prefix(url.find(',') + 1);
    EXPECT_EQ(url.size() % 4, 0);
    std::vector<std::byte> bytes;
    std::size_t bits = 0;
    for (std::size_t i = 0; i < url.size() && url[i] != '='; ++i) {
      bits = (bits << 6 | kDigits.find(url[i])) & 0xFFFF;
      if (i % 4 != 0) bytes.push_back(static_cast<std::byte>(bits >> (6 - 2 * (i % 4))));
    }
    return decode_image(bytes, "url");
  };
  for (const std::int32_t width : {1, 2, 19}) {
    const Image image{{5, width, 3, 1}, std::vector(std::size_t{15} * width, std::byte{200})};
    EXPECT_EQ(decoded(png_url(image)).samples, image.samples);
    EXPECT_EQ(decoded(jpeg_url(image)).samples, image.samples);
  }
}

}  // namespace
}  // namespace covey::io::report
