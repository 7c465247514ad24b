/*
 * worker.c
 *		A pivot's half in a parallel worker.
 *
 * A worker fills a grid of its own and never spills: whatever leaves its grid
 * goes to the leader.  The leader cannot tell whose chunk it reads, so each
 * one explains its own slots:
 *
 *		length of the records, records, name keys
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "pivot/datum_io.h"
#include "pivot/worker.h"

/* Several fit in the Gather's queue of 64kB, so neither side waits for the other to wake up. */
#define CHUNK_BYTES	 (8 * 1024)
#define CHUNK_HEADER (VARHDRSZ + sizeof(int))

/* The name keys in a chunk should be small beside its records. */
#define CHUNK_BYTES_PER_NAME 128

typedef struct Worker
{
	PartialReducer reducer;
	Grid *grid;
	StringInfoData chunk;
	bool chunk_was_sent;
	bool is_draining;
	bool is_done;
} Worker;

static void
add_record(void *arg, uint32 hash, const StringInfoData *record)
{
	bytes_write(&((Worker *) arg)->chunk, record->data, record->len);
}

static void
worker_consume(Consumer *self, const Batch *batch)
{
	Worker *worker = (Worker *) self;

	grid_add(worker->grid, batch);
	worker->is_draining = grid_is_overfull(worker->grid);
}

static bool
chunk_is_full(const Worker *worker)
{
	return worker->chunk.len >= CHUNK_BYTES + worker->grid->names->nslots * CHUNK_BYTES_PER_NAME;
}

static bytea *
worker_next_chunk(PartialReducer *self, bool input_ended)
{
	Worker *worker = (Worker *) self;
	StringInfo chunk = &worker->chunk;
	int records_length;

	if (worker->chunk_was_sent)
		chunk->len = CHUNK_HEADER;
	worker->chunk_was_sent = false;
	if (worker->is_done)
		return NULL;

	worker->is_draining |= input_ended;
	while (worker->is_draining && !chunk_is_full(worker))
		worker->is_draining = grid_drain_block(worker->grid);
	worker->is_done = input_ended && !worker->is_draining;
	if (!worker->is_done && !chunk_is_full(worker))
		return NULL;

	records_length = chunk->len - CHUNK_HEADER;
	memcpy(VARDATA(chunk->data), &records_length, sizeof(int));
	name_table_write(worker->grid->names, chunk);
	SET_VARSIZE(chunk->data, chunk->len);
	worker->chunk_was_sent = true;
	return (bytea *) chunk->data;
}

PartialReducer *
pivot_worker_create(List *description)
{
	Worker *worker = palloc0(sizeof(Worker));

	worker->reducer.consumer.consume = worker_consume;
	worker->reducer.next_chunk = worker_next_chunk;
	worker->grid = grid_create(grid_spec_restore(description), add_record, worker);
	initStringInfo(&worker->chunk);
	worker->chunk.len = CHUNK_HEADER;
	return &worker->reducer;
}

/* The leader's side. */
void
pivot_worker_merge(Grid *grid, const bytea *chunk)
{
	MemoryContext caller = MemoryContextSwitchTo(grid->scratch);
	char *records = VARDATA_ANY(chunk);
	int records_length;
	char *cursor;
	const int *slots;

	bytes_read(&records, &records_length, sizeof(int));
	cursor = records + records_length;
	slots = name_table_read(grid->names, &cursor);
	MemoryContextSwitchTo(caller);
	grid_merge(grid, records, records + records_length, slots);
}
