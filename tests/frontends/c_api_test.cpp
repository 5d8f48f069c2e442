// The C API, and what the shared libraries export.
#include <covey/c_api.h>
#include <covey/image.h>

#include <array>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "workspace.h"

namespace covey::testing {
namespace {

/// Releases what a call has stored in it.
template <class T, void (*Free)(T*)>
struct Owned {
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { Free(it); }

  T* it = nullptr;
};

class CApi : public Workspace {
 protected:
  CApi() { EXPECT_EQ(covey_context_create("cpu", 1, &context.it), COVEY_OK); }

  void set_spec(const char* toml) { ASSERT_EQ(covey_spec_parse(toml, &spec.it), COVEY_OK); }

  covey_status train_on_data() {
    return covey_train(spec.it, data.it, nullptr, nullptr, nullptr, context.it, &predictor.it);
  }

  std::vector<float> results(const covey_predictor* of,
                             decltype(covey_predict)* ask = covey_predict) const {
    Owned<covey_values, covey_values_free> values;
    EXPECT_EQ(ask(of, data.it, context.it, &values.it), COVEY_OK) << covey_last_error();
    const float* first = covey_values_data(values.it);
    return {first, first + covey_values_count(values.it)};
  }

  void use_classes() {
    const std::array<float, 6> inputs{-3, 0, 3, -2.5, 0.5, 2.5};
    const std::array<float, 6> labels{4, 5, 6, 4, 5, 6};
    const std::array<std::int64_t, 2> shape{6, 1};
    ASSERT_EQ(covey_dataset_from_arrays(inputs.data(), shape.data(), 2, labels.data(), 1, &data.it),
              COVEY_OK);
    set_spec("model.name = 'sequential'\ntrain.steps = 3\ndata.objective = 'classify'");
  }

  Words exports_of(const std::string& library, const char* form = "--demangle") const {
    const Outcome outcome =
        Process({.words = {COVEY_NM, "-Dj", form, "--defined-only", COVEY_LIBRARIES "/" + library},
                 .folder = folder.path()})
            .finish();
    EXPECT_EQ(outcome.status, 0) << outcome;
    Words names = split(outcome.out, '\n');
    std::erase(names, "");
    return names;
  }

  Owned<covey_context, covey_context_free> context;
  Owned<covey_spec, covey_spec_free> spec;
  Owned<covey_dataset, covey_dataset_free> data;
  Owned<covey_predictor, covey_predictor_free> predictor;
};

TEST_F(CApi, TrainsFromASpecFileToTheWeightsOfTheCommand) {
  const auto file = folder.write("job.toml", "model.name = 'deepbind'\ndata.train = 'train.fa'\n");
  ASSERT_EQ(covey_spec_load(file.c_str(), &spec.it), COVEY_OK);
  for (const std::string& word : tiny_sweep()) {
    if (word == "--set") continue;
    ASSERT_EQ(covey_spec_assign(spec.it, word.c_str()), COVEY_OK);
  }
  ASSERT_EQ(covey_train(spec.it, nullptr, nullptr, nullptr, (folder / "c").c_str(), context.it,
                        &predictor.it),
            COVEY_OK)
      << covey_last_error();
  output_of(training({"--out", "command"}));
  EXPECT_EQ(Table(read("c/members.csv"), ',').column("digest"),
            Table(read("command/members.csv"), ',').column("digest"));

  const std::array sequences{"ACGTGATTCGCA", "ttttttt"};
  ASSERT_EQ(covey_dataset_from_sequences(sequences.data(), 2, nullptr, &data.it), COVEY_OK);
  Owned<covey_predictor, covey_predictor_free> loaded;
  ASSERT_EQ(covey_predictor_load((folder / "command").c_str(), nullptr, nullptr, &loaded.it),
            COVEY_OK);
  EXPECT_THAT(results(predictor.it), AllOf(SizeIs(2), results(loaded.it)));
}

TEST_F(CApi, TrainsOnArraysAndSavesAModelThatKnowsItsClasses) {
  use_classes();
  ASSERT_EQ(train_on_data(), COVEY_OK) << covey_last_error();
  const std::string file = folder / "saved.covey";
  ASSERT_EQ(covey_predictor_save(predictor.it, file.c_str()), COVEY_OK);
  Owned<covey_predictor, covey_predictor_free> loaded;
  ASSERT_EQ(covey_predictor_load(file.c_str(), "t000.f0.s0", nullptr, &loaded.it), COVEY_OK);
  EXPECT_THAT(results(predictor.it), AllOf(SizeIs(18), results(loaded.it)));
  EXPECT_STREQ(covey_predictor_class(loaded.it, 2), "6");
  EXPECT_EQ(covey_predictor_class(loaded.it, 3), nullptr);
}

TEST_F(CApi, GivesADetectorsBoxesAsTheCommandDoes) {
  folder.write("boxes.csv", "image,class,xmin,ymin,xmax,ymax\na.png,x,1,1,9,9\nb.png,x,2,2,8,9\n");
  for (const char* name : {"a.png", "b.png"})
    write_image(folder / name, {{{12, 12, 1}, std::vector<float>(144, 0.5F)}});
  const auto file = folder.write("job.toml", R"(
    model = { name = "yolo", depth = 18, width = 0.05, anchors = 1, threshold = 1e-6 }
    data = { train = "boxes.csv", size = 32 }
    train = { steps = 1, batch = 2 })");
  output_of({"train", file, "--out", "run"});
  const Table table(output_of({"predict", "run", "a.png"}), ',');

  const std::string image = folder / "a.png";
  const char* const path = image.c_str();
  ASSERT_EQ(covey_predictor_load((folder / "run").c_str(), nullptr, nullptr, &predictor.it),
            COVEY_OK);
  ASSERT_EQ(covey_dataset_read(predictor.it, &path, 1, context.it, &data.it), COVEY_OK);
  const std::vector<float> numbers = results(predictor.it, covey_detect);
  ASSERT_EQ(numbers.size(), 7 * table.rows.size());
  EXPECT_NEAR(numbers.at(3), std::stod(table.column("xmax").at(0)), 0.06);
  EXPECT_NEAR(numbers.at(6), std::stod(table.column("score").at(0)), 1e-3);
}

TEST_F(CApi, ReportsThroughCallbacksWhichCanStopItAndLetsNoExceptionOut) {
  use_classes();
  std::string heard;
  covey_context_on_message(
      context.it,
      [](void* user, int, const char* text) { *static_cast<std::string*>(user) += text; }, &heard);
  covey_context_on_progress(context.it, [](void*, const char*, double) { return 1; }, nullptr);
  EXPECT_EQ(train_on_data(), COVEY_INTERRUPTED);
  EXPECT_THAT(heard, HasSubstr("training 1 member"));
  covey_context_on_progress(
      context.it, [](void*, const char*, double) -> int { throw std::domain_error("mine"); },
      nullptr);
  EXPECT_EQ(train_on_data(), COVEY_FAILED);
  EXPECT_STREQ(covey_last_error(), "mine");
  covey_context_on_progress(context.it, nullptr, nullptr);
  EXPECT_EQ(train_on_data(), COVEY_OK);
}

TEST_F(CApi, RefusesNullAndImpossibleArgumentsByName) {
  const auto refusal_by = [](covey_status status) {
    EXPECT_EQ(status, COVEY_BAD_INPUT);
    return std::string(covey_last_error());
  };
  const float value = 1;
  const auto from_arrays = [&](std::array<std::int64_t, 2> shape, std::size_t per_row) {
    return refusal_by(
        covey_dataset_from_arrays(&value, shape.data(), 2, &value, per_row, &data.it));
  };
  constexpr auto kHuge = std::numeric_limits<std::int64_t>::max();
  EXPECT_THAT(from_arrays({-1, -1}, 1), HasSubstr("[-1, -1]"));
  EXPECT_THAT(from_arrays({kHuge, kHuge}, 1), HasSubstr("more values than any memory"));
  EXPECT_THAT(from_arrays({1, 1}, 0), HasSubstr("0 targets"));
  const std::array<const char*, 2> sequences{"ACGT", nullptr};
  EXPECT_THAT(refusal_by(covey_dataset_from_sequences(sequences.data(), 2, nullptr, &data.it)),
              HasSubstr("sequences[1] is NULL"));
  EXPECT_THAT(refusal_by(covey_spec_parse("", nullptr)), HasSubstr("result is NULL"));
  EXPECT_THAT(refusal_by(train_on_data()), HasSubstr("spec is NULL"));
  set_spec("seed = 2");
  EXPECT_THAT(refusal_by(train_on_data()), HasSubstr("model.name"));
  covey_spec_assign(spec.it, "model.name=mine");
  EXPECT_THAT(refusal_by(train_on_data()), HasSubstr("unknown model \"mine\""));

  covey_spec* stale = spec.it;
  EXPECT_THAT(refusal_by(covey_spec_parse("seed = ", &stale)), HasSubstr("spec:1"));
  EXPECT_EQ(stale, nullptr);
}

TEST_F(CApi, KeepsTheLastErrorOfEachThread) {
  covey_spec_assign(nullptr, "seed=1");
  std::thread([] {
    EXPECT_STREQ(covey_last_error(), "");
    covey_predictor_save(nullptr, "");
    EXPECT_THAT(covey_last_error(), HasSubstr("predictor"));
  }).join();
  EXPECT_THAT(covey_last_error(), HasSubstr("spec is NULL"));
}

TEST_F(CApi, HasTheVersionOfTheProgram) {
  EXPECT_EQ(output_of({"--version"}), "covey " + std::string(covey_version()) + "\n");
}

TEST_F(CApi, ExportsTheFunctionsOfItsHeaderWithAVersionAndNothingElse) {
  Words declared;
  for (const std::string& line : split(read_file(source_path("include/covey/c_api.h")), '\n')) {
    const std::string name = split(split(line, '(').front(), ' ').back();
    if (!line.starts_with("//") && name.starts_with("covey_") &&
        line.find('(') != std::string::npos)
      declared.push_back(name + "@@COVEY_0.1");
  }
  Words exported = exports_of("libcovey_c.so.0");
  std::erase_if(exported, [](const std::string& name) { return name.starts_with("COVEY_"); });
  EXPECT_THAT(exported, ::testing::UnorderedElementsAreArray(declared));
}

TEST_F(CApi, TheLibrariesForCppExportNothingOfTheInsideOrOfOtherLibraries) {
  using ::testing::Each;
  // Mangled, since a template's name would otherwise start with its result.
  const std::string in_covey = "^_Z(T[ISV])?NK?5covey";
  EXPECT_THAT(exports_of("libcovey.so", "--no-demangle"),
              AllOf(Contains(StartsWith("_ZN5covey5train")), Each(ContainsRegex(in_covey)),
                    Each(Not(ContainsRegex(in_covey + "(6engine|2io|7kernels)")))));
  EXPECT_THAT(exports_of("libcovey_cli.so"),
              AllOf(SizeIs(2), Each(StartsWith("covey::cli::run("))));
  const std::string header = read_file(source_path("include/covey/models.h"));
  for (const std::string& name : exports_of("libcovey_models.so"))
    EXPECT_THAT(header, HasSubstr(" " + split(name, ':').back() + ";"));
}

}  // namespace
}  // namespace covey::testing
