// Compares docs/reference.md with what the extension defines.

#include "harness/testing.hpp"

namespace cron::test {
namespace {

class Reference : public ClusterTest {
 protected:
  Reference() {
    db.exec("CREATE TEMP TABLE page AS SELECT string_to_table($1, E'\\n') AS line",
            {read_file("docs/reference.md")});
  }
};

// A parameter or column stands in its object's line, or heads a line of its own.
TEST_F(Reference, HasEveryObjectWithItsParametersAndColumns) {
  db.exec(R"(
      CREATE TEMP VIEW public_object AS
      SELECT proname AS name, proargnames AS parts FROM pg_proc
      WHERE pronamespace = 'cron'::regnamespace AND obj_description(oid, 'pg_proc') !~ '^internal'
      UNION ALL
      SELECT relname, ARRAY(SELECT attname::text FROM pg_attribute
                            WHERE attrelid = pg_class.oid AND attnum > 0)
      FROM pg_class
      WHERE relnamespace = 'cron'::regnamespace
        AND coalesce(obj_description(oid, 'pg_class'), obj_description(reltype, 'pg_type'))
            !~ '^internal')");
  ASSERT_GT(db.number("SELECT count(*) FROM public_object"), 0);
  EXPECT_EQ(db.value(R"(
                SELECT name, part FROM public_object, unnest(name::text || parts) part
                WHERE NOT EXISTS (
                    SELECT FROM page
                    WHERE line ~ format('^\|.*cron\.%s\M', name) AND line ~ format('\m%s\M', part)
                       OR part <> name AND starts_with(line, format('| `%s` |', part))))"),
            "");
}

TEST_F(Reference, HasEverySettingWithItsDefault) {
  EXPECT_EQ(db.value(R"(
                SELECT name, current_setting(name) FROM pg_settings
                WHERE name LIKE 'cron.%' AND NOT EXISTS (
                    SELECT FROM page
                    WHERE starts_with(line, format('| `%s` | `%s` |', name, current_setting(name)))))"),
            "");
}

TEST_F(Reference, NamesNothingThatDoesNotExist) {
  EXPECT_EQ(db.value(R"(
                SELECT (regexp_matches(line, '`(?:CALL )?cron\.(\w+)', 'g'))[1] FROM page
                EXCEPT SELECT proname FROM pg_proc WHERE pronamespace = 'cron'::regnamespace
                EXCEPT SELECT relname FROM pg_class WHERE relnamespace = 'cron'::regnamespace
                EXCEPT SELECT substring(name FROM '^cron\.(.*)') FROM pg_settings)"),
            "");
}

}  // namespace
}  // namespace cron::test
