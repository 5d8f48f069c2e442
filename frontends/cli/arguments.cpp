// Every command's arguments and help. CLI11 is slow to compile, so no other file includes it.
#include "frontends/cli/arguments.h"

#include <covey/error.h>
#include <covey/version.h>
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/cli/text.h"

namespace covey::cli {
namespace {

/// An unset shell variable gives an empty word, which must not pass for an absent option.
std::string check_not_empty(const std::string& word) {
  return word.empty() ? "the value is empty" : "";
}

std::string check_count(const std::string& word) {
  int count = 0;
  const char* const end = word.data() + word.size();
  // CLI11 would read a leading zero as octal.
  if (std::from_chars(word.data(), end, count).ptr == end && count > 0 && word[0] != '0') return "";
  return fmt::format("expected a whole number from 1 up, but got \"{}\"", word);
}

/// Adds an option with a value, which the help calls `value_name`, or a positional argument.
template <class Target>
CLI::Option* add(CLI::App& command, const std::string& name, const std::string& value_name,
                 Target& target, const std::string& help) {
  return command.add_option(name, target, help)->type_name(value_name)->check(check_not_empty);
}

void add_set(CLI::App& command, Assignments& assignments) {
  add(command, "--set", "KEY=VALUE", assignments, "Set a key of the spec; may be repeated")
      ->allow_extra_args(false);
}

void add_model_file(CLI::App& command, std::string& file) {
  add(command, "FILE|DIR", "", file,
      "A .covey file, or a run folder for its ensemble or best model")
      ->required();
}

void add_member(CLI::App& command, std::string& member) {
  add(command, "--member", "MEMBER", member, "Take this member alone, such as t007.f1.s0");
}

void add_run_folder(CLI::App& command, std::string& out) {
  add(command, "--out", "DIR", out, "The run folder (default: a new one under runs/)");
}

/// Help without CLI11's notes on each option's type, count and default.
class Help : public CLI::Formatter {
 public:
  Help() {
    column_width(24);
    label("SUBCOMMAND", "COMMAND");
    label("Positionals", "Arguments");
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    const bool has_value = option->nonpositional() && option->get_items_expected_max() > 0;
    return has_value ? " " + option->get_type_name() : "";
  }
};

/// The words that follow a command. They may start with kModelWord, for the model's name.
struct Example {
  std::string words;
  std::string model{};  ///< The one that it is for; empty if it is for any.
};
constexpr std::string_view kModelWord = "MODEL";
/// In place of a model: for a program whose models have no example.
constexpr const char* kOtherModel = "*";

class Parser {
 public:
  explicit Parser(Program& program)
      : program_(program),
        app_(program.one_model ? program.models.front().summary
                               : "covey trains many independent networks at once.",
             std::filesystem::path(program.name).filename().string()) {
    app_.formatter(std::make_shared<Help>());
    app_.set_help_flag("-h,--help", "Print this help");
    app_.set_version_flag("--version", fmt::format("covey {}", version()), "Print the version");
    app_.require_subcommand(0, 1);
    if (demo_model(program) != nullptr) add_demo();
    add_train();
    add_resume();
    add_predict();
    add_evaluate();
    add_inspect();
    add_import();
    add_export();
    add_report();
    add_models();
    add_selftest();
    // Set last, since a command would inherit it.
    app_.footer(fmt::format("For a command's options: {} COMMAND --help", app_.get_name()));
  }

  std::function<void()> parse(std::span<const char* const> words) {
    if (words.size() < 2) throw InputError("no command was given\n\n" + app_.help());
    check_is_command(words[1]);
    try {
      app_.parse(static_cast<int>(words.size()), words.data());
    } catch (const CLI::CallForHelp&) {
      return printing(app_.help());
    } catch (const CLI::CallForVersion& call) {
      return printing(fmt::format("{}\n", call.what()));
    } catch (const CLI::ParseError& error) {
      throw InputError(fmt::format("{}; see `{}`", error.what(), help_command()));
    }
    if (!chosen_) throw InputError(fmt::format("no command was given; see `{}`", help_command()));
    return chosen_;
  }

 private:
  void check_is_command(const std::string& word) const {
    if (word.starts_with('-')) return;
    std::string names;
    for (const CLI::App* command : app_.get_subcommands({})) {
      if (command->get_name() == word) return;
      names += (names.empty() ? "" : ", ") + command->get_name();
    }
    throw InputError(fmt::format("unknown command \"{}\"; the commands are {}", word, names));
  }

  std::string help_command() const {
    const std::vector<CLI::App*> given = app_.get_subcommands();
    if (given.empty()) return shell_command({program_.name, "--help"});
    return shell_command({program_.name, given.front()->get_name(), "--help"});
  }

  std::function<void()> printing(std::string text) const {
    return [&console = program_.console, text = std::move(text)] { console.print(text); };
  }

  /// Adds a command. Returns it with the arguments for its options to fill.
  template <class Arguments>
  std::pair<CLI::App&, Arguments&> add_command(const std::string& name, const std::string& help,
                                               void (*function)(const Program&, const Arguments&)) {
    const auto arguments = std::make_shared<Arguments>();
    CLI::App* command = app_.add_subcommand(name, help)->group("Commands");
    command->callback([this, function, arguments] {
      chosen_ = [&program = program_, function, arguments] { function(program, *arguments); };
    });
    return {*command, *arguments};
  }

  void add_device(CLI::App& command) {
    add(command, "--device", "DEVICE", program_.context.device,
        "auto (the default), cpu, cuda, cuda:N, or a list such as cuda:0,1");
    add(command, "--threads", "N", program_.context.threads,
        "CPU threads (default: the cores that this process is allowed)")
        ->check(check_count);
  }

  /// Shows those that suit this program's models.
  void add_examples(CLI::App& command, const std::vector<Example>& examples) const {
    const auto has = [&](const Example& example) {
      return std::ranges::count(program_.models, example.model, &Model::name) > 0;
    };
    const bool has_own = std::ranges::any_of(examples, has);
    std::string text = "Examples:";
    for (const Example& example : examples) {
      if (!has(example) && !example.model.empty() && (has_own || example.model != kOtherModel))
        continue;
      std::string words = example.words;
      if (words.starts_with(kModelWord)) {
        if (program_.models.empty()) continue;
        const std::string& name = has(example) ? example.model : program_.models.front().name;
        words.replace(0, kModelWord.size(), program_.one_model ? "" : name);
      }
      words.erase(0, words.find_first_not_of(' '));
      text += fmt::format("\n  {} {}{}{}", app_.get_name(), command.get_name(),
                          words.empty() ? "" : " ", words);
    }
    command.footer(text);
  }

  void add_demo() {
    auto [command, arguments] = add_command(
        "demo", "Find a motif in generated sequences, in about 15 seconds", demo_command);
    add_run_folder(command, arguments.out);
    add_set(command, arguments.assignments);
    add_device(command);
    add_examples(command, {{""}, {"--out runs/demo --set sweep.trials=10"}});
  }

  void add_train() {
    auto [command, arguments] =
        add_command("train", "Train every trial of a spec, and keep the best", train_command);
    if (program_.one_model) {
      add(command, "SPEC.toml", "", arguments.job, "A spec that overrides the preset");
    } else {
      add(command, "MODEL|SPEC.toml", "", arguments.job, "A model, for its preset; or a spec")
          ->required();
    }
    add(command, "--train", "PATH...", arguments.train, "Files or folders to train on");
    add(command, "--valid", "PATH...", arguments.valid,
        "Data that ranks the trials, in place of folds");
    add(command, "--test", "PATH...", arguments.test, "Data to report on, which selects nothing");
    add_set(command, arguments.assignments);
    add_run_folder(command, arguments.out);
    add(command, "--pack", "N", arguments.pack, "Put at most N members in a pack")
        ->check(check_count);
    add(command, "--only", "MEMBER", arguments.only, "Train this member alone, such as t007.f1.s0");
    command.add_flag("--dry-run", arguments.dry_run,
                     "Check spec and data, print the plan, and stop");
    add_device(command);
    add_examples(command,
                 {{"MODEL --train peaks.fa --test held-out.tsv --out runs/first", "deepbind"},
                  {"MODEL --train photos --set 'model.depth={grid=[18, 34, 50]}'", "resnet"},
                  {"MODEL --train photos --set model.weights=resnet18.safetensors", "resnet"},
                  {"MODEL --train cifar-10-batches-bin --test cifar-10-batches-bin", "strip-vgg"},
                  {"MODEL --train clean-images --set data.noise=25", "dncnn"},
                  {"MODEL --train voc --set model.weights=resnet18.safetensors", "yolo"},
                  {"MODEL --train table.csv --set data.target_column=species", "sequential"},
                  {"MODEL --train data --out runs/first", kOtherModel},
                  {"sweep.toml --dry-run"}});
  }

  void add_resume() {
    auto [command, arguments] =
        add_command("resume", "Go on with a run that has stopped, or add trials", resume_command);
    add(command, "DIR", "", arguments.folder, "The run folder")->required();
    add(command, "--train", "PATH...", arguments.train, "Where the training data has moved to");
    add(command, "--valid", "PATH...", arguments.valid, "Where the validation data has moved to");
    add(command, "--test", "PATH...", arguments.test, "Where the test data has moved to");
    add_set(command, arguments.assignments);
    add(command, "--pack", "N", arguments.pack, "Put at most N members in a pack")
        ->check(check_count);
    add_device(command);
    add_examples(command, {{"runs/first"}, {"runs/first --set sweep.trials=60"}});
  }

  void add_predict() {
    auto [command, arguments] =
        add_command("predict", "Score, classify, denoise or find objects with a trained model",
                    predict_command);
    add_model_file(command, arguments.file);
    add(command, "INPUT", "", arguments.inputs, "Files or folders")->required();
    add_member(command, arguments.member);
    add_set(command, arguments.assignments);
    add(command, "--out", "PATH", arguments.out,
        "A file for the table; for a denoiser, a folder or one image file");
    command.add_flag("--raw", arguments.raw, "Give each class's logit in place of its probability");
    command.add_flag("--json", arguments.json, "Give a detector's boxes as JSON in place of CSV");
    add(command, "--draw", "PATH", arguments.draw,
        "Draw a detector's boxes: a folder or one image file");
    command.add_flag("--mutations", arguments.mutations,
                     "Give the change in score for every substitution in each sequence");
    add_device(command);
    add_examples(
        command,
        {{"runs/first candidates.fa", "deepbind"},
         {"runs/first candidates.fa --mutations", "deepbind"},
         {"runs/resnet photos --out classes.tsv", "resnet"},
         {"runs/dncnn noisy-images --out denoised", "dncnn"},
         {"runs/yolo photos --set model.threshold=0.5 --out boxes.csv --draw drawn", "yolo"},
         {"runs/first new-data", kOtherModel}});
  }

  void add_evaluate() {
    auto [command, arguments] =
        add_command("evaluate", "Measure a trained model on labelled data", evaluate_command);
    add_model_file(command, arguments.file);
    add(command, "DATA", "", arguments.data, "Files or folders with labels or values")->required();
    add_member(command, arguments.member);
    add_set(command, arguments.assignments);
    command.add_flag("--json", arguments.json, "Print one JSON object");
    add_device(command);
    add_examples(command,
                 {{"runs/first held-out"}, {"runs/first held-out --member t000.f0.s0 --json"}});
  }

  void add_inspect() {
    auto [command, arguments] =
        add_command("inspect", "Verify a .covey file and say what it holds", inspect_command);
    add_model_file(command, arguments.file);
    command.add_flag("--json", arguments.json, "Print one JSON object");
    add_examples(command, {{"runs/first"}, {"runs/first/best.covey --json"}});
  }

  void add_import() {
    auto [command, arguments] =
        add_command("import", "Convert weights that were trained elsewhere", import_command);
    if (!program_.one_model) {
      add(command, "MODEL", "", arguments.model, "The model that they belong to")->required();
    }
    add(command, "WEIGHTS", "", arguments.weights,
        "A .safetensors file, or one as DeepBind's authors released it")
        ->required();
    add(command, "--out", "FILE", arguments.out, "The .covey file to write (required)")->required();
    add_set(command, arguments.assignments);
    add_examples(command, {{"MODEL resnet50.safetensors --out resnet50.covey", "resnet"},
                           {"MODEL released-model.txt --out model.covey", "deepbind"},
                           {"MODEL weights.safetensors --out model.covey", kOtherModel}});
  }

  void add_export() {
    auto [command, arguments] =
        add_command("export", "Write a model or one member to a file of its own", export_command);
    add_model_file(command, arguments.file);
    add(command, "OUT", "", arguments.out, "A .covey, .safetensors, .onnx or .meme file")
        ->required();
    add_member(command, arguments.member);
    add(command, "--data", "PATH...", arguments.data,
        "The sequences that motifs are built from (default: the training data)");
    add_set(command, arguments.assignments);
    add_device(command);
    add_examples(command, {{"runs/first model.onnx"},
                           {"runs/first motifs.meme", "deepbind"},
                           {"runs/first weights.safetensors --member t001.f0.s0"}});
  }

  void add_report() {
    auto [command, arguments] =
        add_command("report", "Write a run's report.html, also while it runs", report_command);
    add(command, "DIR", "", arguments.folder, "The run folder")->required();
    add_examples(command, {{"runs/first"}});
  }

  void add_models() {
    auto [command, arguments] =
        add_command("models",
                    program_.one_model ? "Print the preset as a commented spec"
                                       : "List the models, or print one's preset as a spec",
                    models_command);
    if (!program_.one_model) add(command, "MODEL", "", arguments.model, "The model to describe");
    add_examples(command, {{""}, {"MODEL > sweep.toml"}});
  }

  void add_selftest() {
    auto [command, arguments] = add_command(
        "selftest", "Check every kernel of the device against the reference", selftest_command);
    add_device(command);
    add_examples(command, {{""}, {"--device cuda"}});
  }

  Program& program_;
  CLI::App app_;
  std::function<void()> chosen_;
};

}  // namespace

std::function<void()> parse_command(std::span<const char* const> words, Program& program) {
  return Parser(program).parse(words);
}

}  // namespace covey::cli
