/*
 * execute.c
 *		Running one statement that we wrote ourselves.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "utils/snapmgr.h"

#include "core/execute.h"

/* Make the snapshot active that a statement would get now.  The caller pops it. */
void
push_statement_snapshot(void)
{
	CommandCounterIncrement();
	PushCopiedSnapshot(GetTransactionSnapshot());
}

/* Changing a row that "crosscheck" cannot see is a serialization failure.  Both are optional. */
uint64
execute_in_snapshot(const char *sql, Snapshot snapshot, Snapshot crosscheck)
{
	MemoryContext caller = CurrentMemoryContext;
	uint64 processed;
	int result;

	SPI_connect();
	result = SPI_execute_snapshot(SPI_prepare(sql, 0, NULL), NULL, NULL, snapshot, crosscheck,
								  false, true, 0);
	if (result < 0)
		elog(ERROR, "could not run \"%s\": %s", sql, SPI_result_code_string(result));
	processed = SPI_processed;
	SPI_finish();
	MemoryContextSwitchTo(caller);
	return processed;
}

/* Run one statement and return the number of rows that it processed. */
uint64
execute_sql(const char *sql)
{
	return execute_in_snapshot(sql, InvalidSnapshot, InvalidSnapshot);
}
