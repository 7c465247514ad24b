/*
 * bulk_insert.h
 *		The fast path: inserting many rows at a time into local heap tables.
 */
#ifndef ETL_BULK_INSERT_H
#define ETL_BULK_INSERT_H

#include "output/insert_plan.h"

typedef struct BulkInsert BulkInsert;

/* Rows are queued for AFTER triggers in the caller's AfterTriggerBeginQuery level. */
extern BulkInsert *bulk_insert_begin(Run *run, const Destination *destination,
									 const InsertPlan *plan, bool can_reject);
extern Snapshot bulk_insert_snapshot(const BulkInsert *bulk);
extern bool bulk_insert_takes_stored_tuples(const BulkInsert *bulk);
extern void bulk_insert_add(BulkInsert *bulk, StepReport *report, const Batch *batch);
extern int64 bulk_insert_flush(BulkInsert *bulk);
extern void bulk_insert_end_statement(BulkInsert *bulk);
extern void bulk_insert_end(BulkInsert *bulk);
extern void fire_after_triggers(void);

#endif /* ETL_BULK_INSERT_H */
