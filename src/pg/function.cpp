#include "pg/function.hpp"

extern "C" {
#include <access/htup_details.h>
#include <utils/memutils.h>
#include <utils/tuplestore.h>
}

namespace cron::pg {
namespace {

HeapTuple form_tuple(TupleDesc shape, std::span<const NullableDatum> row) {
  if (shape == nullptr || shape->natts != static_cast<int>(row.size())) {
    throw Error(ERRCODE_DATATYPE_MISMATCH, "function's result does not match its declaration");
  }
  return call([&] {
    auto* values = static_cast<Datum*>(palloc(row.size() * sizeof(Datum)));
    auto* nulls = static_cast<bool*>(palloc(row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      values[i] = row[i].value;
      nulls[i] = row[i].isnull;
    }
    return heap_form_tuple(shape, values, nulls);
  });
}

}  // namespace

Rows::Rows(FunctionCallInfo fcinfo)
    : result_(reinterpret_cast<ReturnSetInfo*>(fcinfo->resultinfo)) {
  if (result_ == nullptr || (result_->allowedModes & SFRM_Materialize) == 0) {
    throw Error(ERRCODE_FEATURE_NOT_SUPPORTED,
                "set-valued function called in context that cannot accept a set");
  }
  call([&] {
    scratch_ = AllocSetContextCreate(CurrentMemoryContext, "cron row", ALLOCSET_DEFAULT_SIZES);
    MemoryContext previous = MemoryContextSwitchTo(result_->econtext->ecxt_per_query_memory);
    const bool rewindable = (result_->allowedModes & SFRM_Materialize_Random) != 0;
    result_->returnMode = SFRM_Materialize;
    result_->setResult = tuplestore_begin_heap(rewindable, false, work_mem);
    result_->setDesc = CreateTupleDescCopy(result_->expectedDesc);
    MemoryContextSwitchTo(previous);
  });
}

void Rows::add_row(std::span<const NullableDatum> row) {
  call(tuplestore_puttuple, result_->setResult, form_tuple(result_->setDesc, row));
}

Datum make_record(FunctionCallInfo fcinfo, std::span<const NullableDatum> row) {
  TupleDesc shape = nullptr;
  call(get_call_result_type, fcinfo, nullptr, &shape);
  HeapTuple tuple = form_tuple(call(BlessTupleDesc, shape), row);
  return call([&] { return HeapTupleGetDatum(tuple); });
}

}  // namespace cron::pg
