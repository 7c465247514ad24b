/*
 * rows.c
 *		Turning one file's records into batches of rows.
 *
 * A batch is tokenized first and converted afterwards.  Only the second phase
 * raises errors that are one row's fault, and it touches no file, so it can be
 * resumed at the next record when a row is rejected.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "core/names.h"
#include "core/rejects.h"
#include "files/rows.h"

/* Keeps a batch's fields in the cache, however few of a wide file's columns are wanted. */
#define MAX_BATCH_FIELDS 16384

struct FileRows
{
	RowMaker *maker;
	Reader *reader;
	const Binding *binding;
	int nfields; /* in a well-formed record */
	Datum path;
	Shape *ragged_shape; /* made on demand */

	Record *records;
	int capacity;
	int nrecords;
	int next; /* the first that is not converted yet */

	char *scratch; /* holds the values that the fast paths make */
	Size scratch_size;
	char *scratch_next;
};

/* It lives in the current memory context, as the reader does. */
FileRows *
file_rows_begin(RowMaker *maker, Reader *reader, const Binding *binding)
{
	FileRows *rows = palloc0(sizeof(FileRows));
	Field *fields;

	rows->maker = maker;
	rows->reader = reader;
	rows->binding = binding;
	rows->nfields = binding->header->nfields;
	rows->path = CStringGetTextDatum(reader->origin->file);
	rows->capacity = Min(maker->buffer->capacity, MAX_BATCH_FIELDS / rows->nfields);
	rows->records = palloc_array(Record, rows->capacity);
	fields = palloc_array(Field, (Size) rows->capacity * rows->nfields);
	for (Size i = 0; i < rows->capacity; i++)
		rows->records[i].fields = fields + i * rows->nfields;
	rows->scratch = palloc(1);
	return rows;
}

/*
 * An empty row could also be a row of NULLs, so it is counted.  A blank line
 * could be one only in a file of one column.
 */
static bool
skip_if_empty(FileRows *rows, const Record *record)
{
	const Dialect *dialect = rows->reader->dialect;
	StepReport *report = rows->maker->report;

	if (!record_is_empty(dialect, record))
		return false;
	if (rows->nfields == 1 || (record->nfields > 1 && dialect->delimiter != NULL))
	{
		report->rows_in++;
		report->rows_skipped++;
	}
	return true;
}

/* Tokenize up to "most" records.  False at the end of the file. */
static bool
read_records(FileRows *rows, int most)
{
	Record *record = rows->records;
	const char *start;
	Size needed;

	if (!reader_next(rows->reader, record, rows->nfields))
		return false;
	start = record->text;
	rows->next = rows->nrecords = 0;
	do
	{
		const Field *first = record->fields;

		if (likely(first->length > 0 && !is_padding(*first->text)) || !skip_if_empty(rows, record))
			record = &rows->records[++rows->nrecords];
	} while (rows->nrecords < most && rows->reader->cursor.next - start < BATCH_BYTES &&
			 reader_next_buffered(rows->reader, record, rows->nfields));

	needed = rows->reader->cursor.next - start +
			 (Size) rows->nrecords * rows->nfields * CONVERT_OVERHEAD;
	if (needed > rows->scratch_size)
	{
		rows->scratch_size = needed + needed / 8;
		rows->scratch = repalloc(rows->scratch, rows->scratch_size);
	}
	rows->scratch_next = rows->scratch;
	return true;
}

/* Name the field in the context of the error that follows. */
static void
point_at_field(FileRows *rows, const Record *record, int field)
{
	const Header *header = rows->binding->header;
	Locus *locus = &rows->maker->run->locus;

	for (int i = 0; i < header->names->ncolumns; i++)
	{
		if (header->positions[i] != field)
			continue;
		locus->column = rows->binding->rejects->columns[i].name;
		if (field < record->nfields)
			locus->value = reader_field_text(rows->reader, &record->fields[field]);
	}
}

/*
 * A delimiter too many shifts values into the wrong columns, and shows only as
 * an empty field at the end.  So a trailing delimiter is taken only in a file
 * whose rows have one as a rule.
 */
static void
require_well_formed(FileRows *rows, const Record *record)
{
	int nnamed = rows->binding->header->nnamed;

	if (record->misquoted != NO_FIELD)
	{
		point_at_field(rows, record, record->misquoted);
		ereport(ERROR,
				(errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				 errmsg("text follows the closing quote of field %d", record->misquoted + 1),
				 errhint("Double a quote inside a quoted field. If the file's quotes are plain "
						 "text, use etl.csv(quote => '').")));
	}
	if (record->nfields == nnamed && !field_is_blank(&record->fields[nnamed - 1]))
		return;
	point_at_field(rows, record, record->nfields);
	ereport(
		ERROR,
		(errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
		 errmsg_plural("the row has %d field instead of %d", "the row has %d fields instead of %d",
					   record->nfields, record->nfields, rows->nfields),
		 errdetail("It is \"%s\".", text_for_message(pnstrdup(record->text, record->length))),
		 errhint("Mend the row, or name a table in \"rejects\". For lines below the last row, "
				 "use skip_footer.")));
}

static void
require_blank(FileRows *rows, const Field *field, int position)
{
	if (!field_is_blank(field))
		ereport(ERROR, (errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
						errmsg("field %d has no name, but holds \"%s\"", position + 1,
							   text_for_message(reader_field_text(rows->reader, field))),
						position < rows->binding->header->nnamed
							? errhint("Name it in the header, or use unmatched => 'skip'.")
							: errhint("Mend the row, or name a table in \"rejects\".")));
}

static void
set_null(FileRows *rows, Row *row, int column)
{
	FieldConverter *converter = &rows->maker->converters[column];

	row->values[column] = (Datum) 0;
	row->nulls[column] = true;
	if (converter->column->type != converter->base_type)
	{
		rows->maker->run->locus.column = converter->column->name;
		(void) convert_null(converter);
		rows->maker->run->locus.column = NULL;
	}
}

static pg_noinline void
convert_slowly(FileRows *rows, const Field *field, Row *row, int column)
{
	FieldConverter *converter = &rows->maker->converters[column];
	Locus *locus = &rows->maker->run->locus;

	locus->column = converter->column->name;
	locus->value = reader_field_text(rows->reader, field);
	row->values[column] = convert_text(converter, locus->value);
	locus->column = locus->value = NULL;
	rows->maker->slow_values++;
}

static inline void
set_origin_columns(const FileRows *rows, Row *row)
{
	const RowMaker *maker = rows->maker;

	if (maker->file_column != NO_COLUMN)
	{
		row->values[maker->file_column] = rows->path;
		row->nulls[maker->file_column] = false;
	}
	if (maker->line_column != NO_COLUMN)
	{
		row->values[maker->line_column] = Int64GetDatum(row->line);
		row->nulls[maker->line_column] = false;
	}
}

static inline void
convert_record(FileRows *rows, const Record *record, Row *row)
{
	const RowMaker *maker = rows->maker;
	const int *columns = rows->binding->columns;
	char *scratch = rows->scratch_next;
	int nfields = record->nfields;
	ListCell *cell;

	if (unlikely(nfields != rows->nfields || record->misquoted != NO_FIELD))
		require_well_formed(rows, record);
	for (int i = 0; i < nfields; i++)
	{
		const Field *field = &record->fields[i];
		int column = columns[i];
		const FieldConverter *converter;

		if (column < 0)
		{
			if (column == FIELD_UNNAMED)
				require_blank(rows, field, i);
			continue;
		}
		converter = &maker->converters[column];
		row->nulls[column] = false;
		if (field_is_null(converter, field))
			set_null(rows, row, column);
		else if (unlikely(!convert_fast(converter, field, &scratch, &row->values[column])))
			convert_slowly(rows, field, row, column);
	}
	rows->scratch_next = scratch;

	foreach(cell, rows->binding->missing)
		set_null(rows, row, lfirst_int(cell));
	set_origin_columns(rows, row);
}

/* Until the records end or the buffer is full.  After an error, rows->next is the culprit. */
static void
convert_records(void *arg)
{
	FileRows *rows = arg;
	RowMaker *maker = rows->maker;
	Batch *batch = &maker->buffer->batch;

	while (rows->next < rows->nrecords)
	{
		const Record *record = &rows->records[rows->next];
		Row *row = &batch->rows[batch->nrows];
		int64 slow_values = maker->slow_values;

		row->file = rows->reader->origin->file;
		row->line = record->line;
		maker->run->locus.row = row;
		convert_record(rows, record, row);
		batch->nrows++;
		rows->next++;

		/* An input function may make a value far larger than its text. */
		if (maker->slow_values != slow_values && batch_buffer_is_full(maker->buffer))
			break;
	}
}

/* Do the named fields hold all that the record says? */
static bool
is_whole_in_columns(const FileRows *rows, const Record *record)
{
	const Header *header = rows->binding->header;
	int named = 0;

	if (record->nfields != rows->nfields || record->misquoted != NO_FIELD)
		return false;
	for (int i = 0; i < record->nfields; i++)
	{
		if (named < header->names->ncolumns && header->positions[named] == i)
			named++;
		else if (!field_is_blank(&record->fields[i]))
			return false;
	}
	return true;
}

static const Shape *
ragged_shape(FileRows *rows)
{
	if (rows->ragged_shape == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(GetMemoryChunkContext(rows));
		const Shape *named = rows->binding->rejects;

		rows->ragged_shape = shape_create();
		for (int i = 0; i < named->ncolumns; i++)
			shape_add_copy(rows->ragged_shape, &named->columns[i]);
		shape_add(rows->ragged_shape, "(record)", TEXTOID, -1, DEFAULT_COLLATION_OID);
		MemoryContextSwitchTo(caller);
	}
	return rows->ragged_shape;
}

/* A reject keeps the fields as written, and the whole record if they are not all of it. */
static void
reject_record(FileRows *rows, const Record *record, const Fault *fault)
{
	const Header *header = rows->binding->header;
	int ncolumns = header->names->ncolumns;
	const Shape *shape = rows->binding->rejects;
	Row row = {.values = palloc0_array(Datum, ncolumns + 1),
			   .nulls = palloc0_array(bool, ncolumns + 1),
			   .file = rows->reader->origin->file,
			   .line = record->line};

	for (int i = 0; i < ncolumns; i++)
	{
		int position = header->positions[i];
		const Field *field = &record->fields[position];

		row.nulls[i] = position >= record->nfields || (field->length == 0 && !field->quoted);
		if (!row.nulls[i])
			row.values[i] = CStringGetTextDatum(reader_field_text(rows->reader, field));
	}
	if (!is_whole_in_columns(rows, record))
	{
		shape = ragged_shape(rows);
		row.values[ncolumns] =
			PointerGetDatum(cstring_to_text_with_len(record->text, record->length));
	}
	rows->maker->report->rows_in++;
	reject_row(rows->maker->run, rows->maker->report, shape, &row, fault);
}

/* Push the rows that the worker has ready.  If it has none, say how many records to do without. */
static bool
push_rows_made_ahead(FileRows *rows, Consumer *consumer, int *nleft)
{
	RowMaker *maker = rows->maker;
	Batch batch =
		ahead_take_rows(maker->ahead, rows->reader, rows->binding, maker->buffer->capacity, nleft);

	if (batch.nrows == 0)
		return false;
	for (int i = 0; i < batch.nrows; i++)
		set_origin_columns(rows, &batch.rows[i]);
	maker->rows_made_ahead += batch.nrows;
	maker->report->rows_in += batch.nrows;
	maker->report->rows_out += batch.nrows;
	run_enter(maker->run, maker->report);
	CHECK_FOR_INTERRUPTS();
	consumer->consume(consumer, &batch);
	return true;
}

/* Push up to a batch of rows.  False, with none pushed, at the end of the file. */
bool
file_rows_push(FileRows *rows, Consumer *consumer)
{
	RowMaker *maker = rows->maker;
	BatchBuffer *buffer = maker->buffer;
	MemoryContext caller;
	Fault fault;

	if (rows->next == rows->nrecords)
	{
		int most = rows->capacity;

		if (maker->ahead != NULL && push_rows_made_ahead(rows, consumer, &most))
			return true;
		if (!read_records(rows, Min(most, rows->capacity)))
			return false;
	}

	caller = MemoryContextSwitchTo(buffer->memory);
	if (maker->run->rejects == NULL)
		convert_records(rows);
	else
	{
		while (!attempt(maker->run, convert_records, rows, &fault))
		{
			reject_record(rows, &rows->records[rows->next++], &fault);
			if (batch_buffer_is_full(buffer))
				break;
		}
	}
	MemoryContextSwitchTo(caller);

	maker->report->rows_in += buffer->batch.nrows;
	maker->report->rows_out += buffer->batch.nrows;
	run_enter(maker->run, maker->report);
	batch_buffer_send(buffer, consumer);
	return true;
}
