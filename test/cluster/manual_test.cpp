// Runs the examples of every page of the manual.

#include "harness/manual.hpp"

#include <csignal>
#include <filesystem>

#include "harness/testing.hpp"

namespace cron::test {
namespace {

// One psql that is fed a block at a time, so that SET and \gset carry over as they do for a reader.
class PsqlSession {
 public:
  explicit PsqlSession(const Cluster& cluster)
      : psql_({"psql", "-X", "-q"}, cluster.client_environment(), cluster.directory() + "/psql") {}
  PsqlSession(const PsqlSession&) = delete;
  PsqlSession& operator=(const PsqlSession&) = delete;
  ~PsqlSession() { psql_.signal(SIGTERM); }

  std::string run(const std::string& sql) {
    const std::string end_mark = "end of example\n";
    const std::size_t start = psql_.output().size();
    // The semicolon ends a last statement that has none.
    psql_.write(sql + "\n;\n\\echo " + end_mark);
    std::string printed;
    const auto finished = [&] {
      return (printed = psql_.output().substr(start)).ends_with(end_mark);
    };
    if (!wait_until(finished)) throw std::runtime_error("psql did not finish:\n" + sql + printed);
    return printed.substr(0, printed.size() - end_mark.size());
  }

 private:
  Process psql_;
};

std::vector<std::string> pages() {
  std::vector<std::string> paths;
  if (std::filesystem::exists("README.md")) paths.emplace_back("README.md");
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator("docs", absent)) {
    if (entry.path().extension() == ".md") paths.push_back(entry.path());
  }
  std::erase_if(paths, [](const std::string& path) {
    return read_file(path).find("```sql") == std::string::npos;
  });
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::string page_name(const testing::TestParamInfo<std::string>& info) {
  std::string name = std::filesystem::path(info.param).stem();
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

bool creates_extension(const Example& example) {
  return example.sql.find("CREATE EXTENSION pg_cron_cpp") != std::string::npos;
}

using Manual = testing::TestWithParam<std::string>;

TEST_P(Manual, ExamplesWork) {
  const Page page = parse_page(read_file(GetParam()));
  for (const std::string& extension : page.needed_extensions) {
    if (!Stage::current().has_extension(extension)) GTEST_SKIP() << "needs " << extension;
  }
  const Cluster cluster;
  if (std::none_of(page.examples.begin(), page.examples.end(), creates_extension)) {
    cluster.connect().exec("CREATE EXTENSION pg_cron_cpp");
  }
  PsqlSession psql(cluster);
  for (const Example& example : page.examples) {
    std::string printed;
    const auto works = [&] { return is_satisfied(example, printed = psql.run(example.sql)); };
    ASSERT_TRUE(wait_until(works, example.eventually ? kPatience : 0s))
        << GetParam() << ':' << example.line << ":\n"
        << example.sql << "printed:\n"
        << printed << "expected:\n"
        << example.output.value_or("no error");
  }
}

INSTANTIATE_TEST_SUITE_P(Pages, Manual, testing::ValuesIn(pages()), page_name);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Manual);

TEST(ManualNotation, FindsTheExamples) {
  const Page page = parse_page(
      "<!-- needs dblink -->\n<!-- setup\nSELECT 0;\n-->\n<!-- not run -->\n```sql\nno\n```\n"
      "```sh\nno\n```\n<!-- eventually -->\n```sql\nSELECT 1;\n```\ntext\n```output\n1\n```\n");
  EXPECT_THAT(page.needed_extensions, testing::ElementsAre("dblink"));
  ASSERT_EQ(page.examples.size(), 2);
  EXPECT_EQ(page.examples[0].sql, "\nSELECT 0;\n");
  EXPECT_EQ(page.examples[1].line, 13);
  EXPECT_EQ(page.examples[1].output, "1\n");
  EXPECT_TRUE(page.examples[1].eventually);
}

TEST(ManualNotation, ComparesOutput) {
  const std::string table = " a | b \n---+---\n 1 | 22\n 3 | 4\n(2 rows)\n\n";
  EXPECT_TRUE(is_satisfied({.sql = "", .output = "a|b\n1|2...\n..."}, table));
  EXPECT_FALSE(is_satisfied({.sql = "", .output = "a|b\n1|..."}, table));
  EXPECT_FALSE(is_satisfied({.sql = "", .output = "a|b\n1|23\n3|4"}, table));
  EXPECT_TRUE(is_satisfied({}, table));
  EXPECT_FALSE(is_satisfied({}, "ERROR:  no\n"));
  EXPECT_TRUE(is_satisfied({.sql = "", .output = "ERROR:  n..."}, "ERROR:  no\n"));
}

}  // namespace
}  // namespace cron::test
