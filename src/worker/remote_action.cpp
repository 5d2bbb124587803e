#include "worker/remote_action.hpp"

#include "catalog/jobs.hpp"
#include "pg/script.hpp"
#include "pg/text.hpp"
#include "worker/first_row.hpp"

extern "C" {
#include <catalog/pg_type.h>
}

namespace cron::worker {
namespace {

using Field = pg::RemoteConnection::Field;

std::string json_of(const Field& field) {
  if (!field.text) return "null";
  const std::string& text = *field.text;
  switch (field.type) {
    case BOOLOID:
      return text == "t" ? "true" : "false";
    case INT2OID:
    case INT4OID:
    case INT8OID:
    case FLOAT4OID:
    case FLOAT8OID:
    case NUMERICOID:
      return text == "NaN" || text.ends_with("Infinity") ? pg::json_string(text) : text;
    case JSONOID:
    case JSONBOID:
      return text;
    default:
      return pg::json_string(text);
  }
}

}  // namespace

pg::RemoteConnection::Reply run_remote_action(const catalog::Job& job, ActionObserver& observer) {
  const policy::Options& options = job.options;
  std::optional<pg::RemoteLogin> login;
  std::vector<std::string> queries;
  pg::in_relaxed_transaction([&] {
    login = pg::remote_login(options.server->text, catalog::role_of(job.owner));
    for (const pg::Stretch& stretch : pg::parse_script(options.job_action, options.autocommit)) {
      queries.push_back(pg::stretch_text(options.job_action, stretch));
    }
  });
  pg::RemoteConnection connection(*login, job.name.value_or(catalog::job_label(job)));
  observer.before_lone_statement();
  pg::RemoteConnection::Reply reply;
  for (const std::string& query : queries) reply = connection.query(query);
  if (connection.is_in_transaction()) throw transaction_left_open();
  return reply;
}

policy::Json result_of(const std::vector<Field>& row) {
  return result_from([&]() -> std::optional<std::string> {
    pg::JsonObject object;
    for (const Field& field : row) {
      if (field.text && field.text->size() > kMaxResultBytes) return std::nullopt;
      object.add_json(field.name, json_of(field));
    }
    return object.text();
  });
}

}  // namespace cron::worker
