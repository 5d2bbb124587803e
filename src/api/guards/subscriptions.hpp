// A database as a subscriber in logical replication. A publication FOR ALL TABLES includes our
// tables. Definitions are taken from it, disabled; runs, state and history stay each server's own.
#pragma once

namespace cron::api {

// Takes the tables that are each server's own out of a subscription that has just gained them.
void unsubscribe_own_tables(const char* subscription);

}  // namespace cron::api
