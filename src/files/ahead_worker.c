/*
 * ahead_worker.c
 *		The process that converts blocks of text for a backend.
 *
 * It has no database, no transaction and no file, and does only what cannot
 * fail: tokenizing, and the fast conversions.  Any other record is left as it
 * is, for the backend to convert, skip, reject or report.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "storage/dsm.h"
#include "tcop/tcopprot.h"
#include "utils/wait_event.h"

#include "files/ahead_shared.h"
#include "files/binding.h"

/* False, perhaps with some values set, unless each field is quick to convert. */
static bool
convert_fields(const AheadShared *shared, const Block *block, const Record *record,
			   Converted *converted, char **scratch)
{
	uintptr_t distance = shared->backend_address - (uintptr_t) shared;
	bool *nulls = memset(converted_nulls(converted, shared->ncolumns), true, shared->ncolumns);

	if (record->nfields != block->nfields || record->misquoted != NO_FIELD ||
		record_is_empty(&block->dialect, record))
		return false;
	for (int i = 0; i < record->nfields; i++)
	{
		const Field *field = &record->fields[i];
		int column = block->columns[i];
		const char *before = *scratch;

		if (column == FIELD_UNNAMED && !field_is_blank(field))
			return false;
		if (column < 0 || field_is_null(&shared->converters[column], field))
			continue;
		if (!convert_fast(&shared->converters[column], field, scratch, &converted->values[column]))
			return false;
		if (*scratch != before)
			converted->values[column] += distance;
		nulls[column] = false;
	}
	return true;
}

/* Up to a record that is not whole, or for which there is no room. */
static void
convert_block(const AheadShared *shared, Block *block, Record *record)
{
	Size row_bytes =
		INTALIGN(sizeof(Converted) + shared->ncolumns * (sizeof(Datum) + sizeof(bool)));
	Size overhead = row_bytes + (Size) block->nfields * CONVERT_OVERHEAD + 2 * sizeof(Converted);
	Cursor cursor = {block->text, block->text + block->length, 0};
	char *next = (char *) block->results;
	const char *end = next + AHEAD_RESULT_BYTES;

	block->dialect.delimiter = block->dialect.nwidths > 0 ? NULL : block->delimiter;
	block->dialect.widths = shared->widths;
	block->dialect.character_length = pg_wchar_table[shared->encoding].mblen;
	for (;;)
	{
		Cursor start = cursor;
		Converted *converted = (Converted *) next;
		char *scratch = next + row_bytes;
		bool is_converted;

		converted->size = 0;
		if (tokenize_record(&block->dialect, &cursor, record, block->nfields) != TOKEN_RECORD ||
			end - next < overhead + record->length)
			return;
		is_converted = convert_fields(shared, block, record, converted, &scratch);
		converted->size = (int32) MAXALIGN(scratch - next);
		converted->start = (int32) (start.next - block->text);
		converted->length = (int32) (cursor.next - start.next);
		converted->nlines = is_converted ? (int32) (cursor.line - start.line) : 0;
		next += converted->size;
	}
}

/* The converters point at the backend's format, of which the fast paths need two members. */
static void
adopt_converters(AheadShared *shared)
{
	Format *format = palloc0(sizeof(Format));
	char *marker = (char *) &shared->converters[shared->nconverters];

	format->quote = shared->quote;
	for (int i = 0; i < shared->nmarkers; i++, marker += strlen(marker) + 1)
		format->null_values = lappend(format->null_values, marker);
	for (int i = 0; i < shared->nconverters; i++)
		shared->converters[i].format = format;
	session_timezone = pg_tzset(shared->time_zone);
}

/* The next block that is on offer, in the order of offering; or NULL. */
static Block *
claim_block(AheadShared *shared, int *position)
{
	for (int i = 0; i < AHEAD_BLOCKS; i++)
	{
		Block *block = &shared->blocks[*position];

		*position = (*position + 1) % AHEAD_BLOCKS;
		if (block_change_state(block, BLOCK_OFFERED, BLOCK_BUSY))
			return block;
	}
	return NULL;
}

/* On exit the server would do this only after it has unmapped the variable. */
static void
stop_waiting(dsm_segment *segment, Datum unused)
{
	ConditionVariableCancelSleep();
}

void
etl_ahead_main(Datum segment_handle)
{
	dsm_segment *segment = dsm_attach(DatumGetUInt32(segment_handle));
	Record record = {.fields = palloc_array(Field, MAX_FILE_COLUMNS + 1)};
	AheadShared *shared;
	int position = 0;

	/* The load may be over already. */
	if (segment == NULL)
		return;
	on_dsm_detach(segment, stop_waiting, 0);
	shared = dsm_segment_address(segment);
	adopt_converters(shared);
	if (session_timezone == NULL)
		return;

	/* The default handler of SIGTERM exits at once, which is not safe with a spinlock held. */
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	while (pg_atomic_read_u32(&shared->has_ended) == 0)
	{
		Block *block = claim_block(shared, &position);

		CHECK_FOR_INTERRUPTS();
		if (block == NULL)
		{
			ConditionVariableSleep(&shared->changed, PG_WAIT_EXTENSION);
			continue;
		}
		convert_block(shared, block, &record);
		block_change_state(block, BLOCK_BUSY, BLOCK_DONE);
	}
}
