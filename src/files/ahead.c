/*
 * ahead.c
 *		Having a second process convert the text that lies ahead of the reader.
 *
 * The backend still reads the file, and offers its worker blocks of the lines
 * to come.  When its reader stands exactly where a record of the worker's
 * starts, it takes that row instead of making it.  A record depends only on
 * the text from its start, so it does not matter if a block begins inside
 * quotes.  The backend never waits: if the worker is slow, absent or killed,
 * it converts the rows itself.
 *
 * This is not a parallel worker, so the backend stays out of parallel mode and
 * can go on using rejects, sequences and triggers.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "storage/dsm.h"

#include "core/prefetch.h"
#include "files/ahead.h"
#include "files/ahead_shared.h"

/* The text that the reader keeps in hand, to make blocks of. */
#define WINDOW_BYTES ((AHEAD_BLOCKS - 2) * AHEAD_TEXT_BYTES)

/* Taking just the record that the worker has left would make tiny batches of a file full of them.
 */
#define RECORDS_FROM_ODD_ONE 32

struct Ahead
{
	dsm_segment *segment;
	AheadShared *shared;
	const pg_tz *time_zone;

	/* The blocks in use form a ring.  Positions count bytes of the file's text. */
	int first;
	int count;
	int64 starts[AHEAD_BLOCKS];
	int64 offered;	 /* up to here */
	Converted *next; /* in the first block, once that is done; else NULL */
	Row rows[BATCH_ROWS];
};

/* Also runs when an error releases the segment. */
static void
dismiss_worker(dsm_segment *segment, Datum unused)
{
	AheadShared *shared = dsm_segment_address(segment);

	(void) pg_atomic_exchange_u32(&shared->has_ended, 1);
	ConditionVariableSignal(&shared->changed);
}

/* The class makes the server count it against max_parallel_workers, as an admin expects. */
static bool
launch_worker(dsm_segment *segment)
{
	BackgroundWorker worker = {
		.bgw_name = "etl file worker",
		.bgw_type = "etl file worker",
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_CLASS_PARALLEL,
		.bgw_start_time = BgWorkerStart_ConsistentState,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "$libdir/etl",
		.bgw_function_name = "etl_ahead_main",
		.bgw_main_arg = UInt32GetDatum(dsm_segment_handle(segment)),
	};

	return RegisterDynamicBackgroundWorker(&worker, NULL);
}

static void
share_converters(AheadShared *shared, const FieldConverter *converters,
				 const StringInfoData *markers)
{
	const Format *format = converters->format;

	shared->encoding = GetDatabaseEncoding();
	strlcpy(shared->time_zone, pg_get_timezone_name(session_timezone), sizeof(shared->time_zone));
	shared->quote = format->quote;
	for (int i = 0; i < format->dialects->nwidths; i++)
		shared->widths[i] = format->dialects->widths[i];
	shared->nmarkers = list_length(format->null_values);
	memcpy(shared->converters, converters, shared->nconverters * sizeof(FieldConverter));
	memcpy(&shared->converters[shared->nconverters], markers->data, markers->len);
}

/* For rows of "ncolumns", the first of which come from fields.  NULL if there is no worker. */
Ahead *
ahead_start(const FieldConverter *converters, int nconverters, int ncolumns)
{
	StringInfoData markers;
	dsm_segment *segment;
	AheadShared *shared;
	Ahead *ahead;
	ListCell *cell;

	initStringInfo(&markers);
	foreach(cell, converters->format->null_values)
		appendBinaryStringInfo(&markers, lfirst(cell), (int) strlen(lfirst(cell)) + 1);
	segment = dsm_create(sizeof(AheadShared) + nconverters * sizeof(FieldConverter) + markers.len,
						 DSM_CREATE_NULL_IF_MAXSEGMENTS);
	if (segment == NULL)
		return NULL;

	shared = dsm_segment_address(segment);
	ConditionVariableInit(&shared->changed);
	pg_atomic_init_u32(&shared->has_ended, 0);
	for (int i = 0; i < AHEAD_BLOCKS; i++)
		pg_atomic_init_u32(&shared->blocks[i].state, BLOCK_IDLE);
	shared->backend_address = (uintptr_t) shared;
	shared->ncolumns = ncolumns;
	shared->nconverters = nconverters;
	share_converters(shared, converters, &markers);
	on_dsm_detach(segment, dismiss_worker, 0);
	if (!launch_worker(segment))
	{
		dsm_detach(segment);
		return NULL;
	}

	ahead = palloc0(sizeof(Ahead));
	ahead->segment = segment;
	ahead->shared = shared;
	ahead->time_zone = session_timezone;
	return ahead;
}

void
ahead_stop(Ahead *ahead)
{
	dsm_detach(ahead->segment);
	pfree(ahead);
}

/* A block that the worker is busy with stays its own until it is done. */
static void
drop_first_block(Ahead *ahead)
{
	block_change_state(&ahead->shared->blocks[ahead->first], BLOCK_OFFERED, BLOCK_IDLE);
	ahead->first = (ahead->first + 1) % AHEAD_BLOCKS;
	ahead->count--;
	ahead->next = NULL;
}

void
ahead_end_file(Ahead *ahead)
{
	while (ahead->count > 0)
		drop_first_block(ahead);
	ahead->offered = 0;
}

static void
offer_block(Block *block, const char *text, int length, const Dialect *dialect,
			const Binding *binding)
{
	block->dialect = *dialect;
	if (dialect->delimiter != NULL)
		strlcpy(block->delimiter, dialect->delimiter, sizeof(block->delimiter));
	block->nfields = binding->header->nfields;
	memcpy(block->columns, binding->columns, block->nfields * sizeof(int));
	block->length = length;
	memcpy(block->text, text, length);
	memset(block->text + length, 0, TOKENIZER_SLACK);
	(void) pg_atomic_exchange_u32(&block->state, BLOCK_OFFERED);
}

static void
offer_blocks(Ahead *ahead, Reader *reader, const Binding *binding)
{
	int64 position = reader_position(reader);
	int before = ahead->count;

	/* Leave ourselves something to do while the worker gets going. */
	if (ahead->offered <= position)
		ahead->offered = position + AHEAD_TEXT_BYTES / 8;
	reader_fill(reader, WINDOW_BYTES);
	while (ahead->count < AHEAD_BLOCKS)
	{
		int index = (ahead->first + ahead->count) % AHEAD_BLOCKS;
		Block *block = &ahead->shared->blocks[index];
		const char *text;
		int length = reader_lines_at(reader, ahead->offered, AHEAD_TEXT_BYTES, &text);

		if (length == 0 || !(block_change_state(block, BLOCK_DONE, BLOCK_IDLE) ||
							 block_change_state(block, BLOCK_IDLE, BLOCK_IDLE)))
			break;
		offer_block(block, text, length, reader->dialect, binding);
		ahead->starts[index] = ahead->offered;
		ahead->offered += length;
		ahead->count++;
	}
	if (ahead->count > before)
		ConditionVariableSignal(&ahead->shared->changed);
}

static inline Converted *
following(Converted *converted)
{
	return (Converted *) ((char *) converted + converted->size);
}

/* The worker's record that starts at the position, or NULL. */
static Converted *
find_record(Ahead *ahead, int64 position)
{
	while (ahead->count > 0 && ahead->starts[ahead->first] <= position)
	{
		Block *block = &ahead->shared->blocks[ahead->first];
		int64 start = position - ahead->starts[ahead->first];

		if (start >= block->length || block_change_state(block, BLOCK_OFFERED, BLOCK_IDLE))
		{
			drop_first_block(ahead);
			continue;
		}
		if (ahead->next == NULL && !block_change_state(block, BLOCK_DONE, BLOCK_IDLE))
			return NULL;
		if (ahead->next == NULL)
			ahead->next = (Converted *) block->results;
		while (ahead->next->size != 0 && ahead->next->start < start)
			ahead->next = following(ahead->next);
		return ahead->next->size != 0 && ahead->next->start == start ? ahead->next : NULL;
	}
	return NULL;
}

/*
 * Take up to "most" rows that are ready at the reader's position, and move past them.
 * They are valid until the next call.  If there are none, *nleft is the number
 * of records to convert before asking again.  No record that the reader has
 * given out may be in use.
 */
Batch
ahead_take_rows(Ahead *ahead, Reader *reader, const Binding *binding, int most, int *nleft)
{
	Converted *record = find_record(ahead, reader_position(reader));
	int ncolumns = ahead->shared->ncolumns;
	Batch batch = {0, ahead->rows};
	Lookahead taken = {0};

	offer_blocks(ahead, reader, binding);
	*nleft = BATCH_ROWS;

	/* A trigger may have set another time zone. */
	if (record == NULL || session_timezone != ahead->time_zone)
		return batch;
	for (; record->size != 0 && record->nlines != 0 && batch.nrows < most;
		 record = following(record))
	{
		prefetch((char *) record + 8 * CACHE_LINE_BYTES);
		batch.rows[batch.nrows++] = (Row){.values = record->values,
										  .nulls = converted_nulls(record, ncolumns),
										  .file = reader->origin->file,
										  .line = reader->cursor.line + taken.lines};
		taken.bytes += record->length;
		taken.lines += record->nlines;
	}
	reader_advance(reader, taken);
	ahead->next = record;
	*nleft = RECORDS_FROM_ODD_ONE;
	return batch;
}
