/*
 * header.c
 *		Finding a file's header, and with it the delimiter and the rows' width.
 *
 * The columns that the caller wants are the evidence: a title does not name
 * them, and neither does a header cut at the wrong delimiter.  With no such
 * columns, only a layout that can be read in one way is taken.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "lib/qunique.h"
#include "nodes/bitmapset.h"

#include "core/names.h"
#include "files/header.h"

#define MAX_TITLE_LINES 100 /* how far down a header is looked for */
#define SAMPLE_ROWS		20	/* how many rows show the layout */

/* All that is looked at stays in memory, so neither search goes on past this. */
#define MAX_SEARCHED_BYTES (4 * 1024 * 1024)

/* Room for a trailing delimiter after the last possible column. */
#define MAX_FIELDS (MAX_FILE_COLUMNS + 1)

typedef struct Search
{
	Reader *reader;
	const Format *format;
	Lookahead first; /* the first line that is not empty */
	Record record;	 /* the one last looked at */
	char **wanted;	 /* folded, sorted and distinct */
	int nwanted;
} Search;

/* One line under one dialect. */
typedef struct Candidate
{
	const Dialect *dialect;
	Lookahead start;
	Lookahead end;
	int nfields;
	int nnamed;					/* fields up to the last that is not blank */
	int filled;					/* fields that are not blank */
	bool spaced;				/* a space follows each delimiter, and the line starts with none */
	bool spaced_outside_quotes; /* the same, where it matters: before unquoted fields */
	int score;					/* wanted columns that it names */
} Candidate;

/* The rows below a candidate. */
typedef struct Sample
{
	int nrows;
	int nfitting; /* that have its fields, and nothing after them but delimiters */
	int nsplit;	  /* that have several fields */
	int nspaced;
	int nfields; /* of the fitting rows if they agree, else of the candidate */
} Sample;

static char *
field_name(const Search *search, int index)
{
	Field field = field_trim(search->record.fields[index]);

	return reader_field_text(search->reader, &field);
}

static bool
starts_with_space(const Field *field, int position)
{
	if (field->quoted)
		return position > 0 && field->text[-2] == ' ';
	return field->text[0] == ' ';
}

/* A line that cannot be tokenized has no fields. */
static Candidate
look_at(Search *search, const Dialect *dialect, Lookahead start)
{
	Candidate line = {.dialect = dialect, .start = start, .end = start};
	Record *record = &search->record;

	if (reader_peek(search->reader, dialect, &line.end, record, MAX_FIELDS) != TOKEN_RECORD)
		return line;
	line.nfields = record->nfields;
	line.spaced = line.spaced_outside_quotes = record->nfields > 1;
	for (int i = 0; i < Min(record->nfields, MAX_FIELDS); i++)
	{
		if (!field_is_blank(&record->fields[i]))
		{
			bool is_spaced = starts_with_space(&record->fields[i], i) == (i > 0);

			line.filled++;
			line.nnamed = i + 1;
			line.spaced &= is_spaced;
			line.spaced_outside_quotes &= is_spaced || record->fields[i].quoted;
		}
	}
	return line;
}

static bool
is_empty_line(Search *search, Lookahead place)
{
	for (int i = 0; i < search->format->ndialects; i++)
	{
		const Dialect *dialect = &search->format->dialects[i];

		if (look_at(search, dialect, place).nfields > 0 &&
			record_is_empty(dialect, &search->record))
			return true;
	}
	return false;
}

/*
 * Drop the lines that "skip" counts, and find the first after them that is not
 * empty.  Empty rows stay unread, so that they are counted if no header follows.
 */
static bool
find_first_line(Search *search)
{
	Reader *reader = search->reader;
	Lookahead next = {0};

	while (reader_peek_line(reader, &next))
	{
		if (reader->cursor.line <= search->format->skip)
		{
			reader_advance(reader, next);
			next = (Lookahead){0};
		}
		else if (is_empty_line(search, search->first))
			search->first = next;
		else
			return true;
	}
	return false;
}

static Sample
sample_rows(Search *search, const Candidate *header, Lookahead place)
{
	Sample sample = {.nfields = header->nfields};

	for (int i = 0; i < MAX_TITLE_LINES && sample.nrows < SAMPLE_ROWS &&
					place.bytes - header->end.bytes < MAX_SEARCHED_BYTES;
		 i++)
	{
		Candidate row = look_at(search, header->dialect, place);

		if (row.nfields == 0)
			break;
		place = row.end;
		if (row.filled == 0)
			continue;
		sample.nrows++;
		sample.nsplit += row.nfields > 1;
		sample.nspaced += row.spaced_outside_quotes;
		if (row.nfields < header->nnamed || row.nfields > MAX_FIELDS || row.nnamed > header->nnamed)
			continue;
		if (sample.nfitting++ == 0)
			sample.nfields = row.nfields;
		else if (sample.nfields != row.nfields)
			sample.nfields = header->nfields;
	}
	return sample;
}

static char *
first_line(Search *search)
{
	const char *text = search->reader->cursor.next + search->first.bytes;

	return text_for_message(pnstrdup(text, strcspn(text, "\r\n")));
}

static COMPAT_NORETURN void
refuse_layout(Search *search, const char *message, const char *hint)
{
	search->reader->origin->line = search->reader->cursor.line + search->first.lines;
	ereport(ERROR,
			(errcode(ERRCODE_BAD_COPY_FILE_FORMAT), errmsg("%s", message),
			 errdetail("The first line is \"%s\".", first_line(search)), errhint("%s", hint)));
}

static COMPAT_NORETURN void
refuse_unclear_header(Search *search)
{
	refuse_layout(search, "could not tell which line is the header",
				  "Give the number of lines above it, as in etl.csv(skip => 2), or list the "
				  "columns. If it is the first line, give skip => 0.");
}

static void
set_wanted(Search *search, const Shape *wanted)
{
	search->wanted = palloc_array(char *, wanted->ncolumns);
	for (int i = 0; i < wanted->ncolumns; i++)
		search->wanted[i] = name_fold(wanted->columns[i].name);
	qsort(search->wanted, wanted->ncolumns, sizeof(char *), pg_qsort_strcmp);
	search->nwanted = qunique(search->wanted, wanted->ncolumns, sizeof(char *), pg_qsort_strcmp);
}

/* How many of the wanted columns the record last looked at names. */
static int
count_wanted(Search *search, int nfields)
{
	Bitmapset *named = NULL;

	for (int i = 0; i < nfields; i++)
	{
		char *name = field_name(search, i);
		char *folded = name_fold(name_shorten(name));
		char **found =
			bsearch(&folded, search->wanted, search->nwanted, sizeof(char *), pg_qsort_strcmp);

		if (found != NULL)
			named = bms_add_member(named, found - search->wanted);
		pfree(name);
		pfree(folded);
	}
	return bms_num_members(named);
}

/* A file of one column shows no delimiter, but it cannot be the decimal mark. */
static const Dialect *
default_dialect(const Format *format)
{
	return &format->dialects[format->ndialects > 1 && format->decimal_mark == ','];
}

/* The line under the dialect in which it names the most wanted columns. */
static Candidate
best_reading(Search *search, Lookahead place)
{
	Candidate best = {0};

	for (int i = 0; i < search->format->ndialects; i++)
	{
		Candidate line = look_at(search, &search->format->dialects[i], place);

		line.score = count_wanted(search, line.nnamed);
		if (line.score > best.score || (line.score == best.score && line.filled > best.filled))
			best = line;
	}
	if (best.nfields == 1 && best.score > 0)
		best.dialect = default_dialect(search->format);
	return best;
}

/* The first line that names all wanted columns or only such; else the one that names most. */
static Candidate
find_by_names(Search *search, const Shape *wanted)
{
	int nlines = search->format->skip == FIND_HEADER ? MAX_TITLE_LINES : 1;
	Lookahead place = search->first;
	Candidate best = {0};
	int fullest = 0;
	bool unclear = false;

	set_wanted(search, wanted);
	do
	{
		Candidate line = best_reading(search, place);

		if (line.filled > 1 && line.score > best.score &&
			(line.score == search->nwanted || line.score == line.filled))
			return line;
		if (line.score > best.score)
		{
			/* Below lines as full as itself, it may be a row that holds a column's name. */
			unclear = fullest >= line.filled && line.score < line.filled;
			best = line;
		}
		else if (line.score == best.score && best.filled == 1 && line.filled > 1)
			unclear = true; /* the lone name may be a title */
		fullest = Max(fullest, line.filled);
	} while (--nlines > 0 && reader_peek_line(search->reader, &place) &&
			 place.bytes - search->first.bytes < MAX_SEARCHED_BYTES);

	if (best.score == 0)
		refuse_layout(
			search,
			psprintf("found no header that names any of the columns %s", shape_list_names(wanted)),
			"Check the names. etl.csv takes another delimiter, skip for the lines above "
			"the header, and header => false.");
	if (unclear)
		refuse_unclear_header(search);
	return best;
}

/* The first line, under the only delimiter that cuts it and the rows below alike. */
static Candidate
find_by_layout(Search *search)
{
	const Format *format = search->format;
	Candidate found = look_at(search, default_dialect(format), search->first);
	bool may_be_title = format->header && format->skip == FIND_HEADER;
	bool rows_split = false;
	int nsplitting = 0;
	int nfitting = 0;

	for (int i = 0; i < format->ndialects; i++)
	{
		Candidate line = look_at(search, &format->dialects[i], search->first);
		Sample below = sample_rows(search, &line, line.end);
		bool fits =
			!format->header ? below.nsplit * 2 >= below.nrows : below.nfitting * 2 >= below.nrows;

		rows_split |= below.nsplit > 0;
		if (line.nfields < 2)
			continue;
		nsplitting++;
		nfitting += fits;
		if (fits || nfitting == 0)
			found = line;
	}
	if (may_be_title && nfitting == 0 && (nsplitting > 0 || rows_split) && found.nfields > 0)
		refuse_unclear_header(search);
	if (nsplitting > 1 && nfitting != 1)
		refuse_layout(search, "could not tell which delimiter the file uses",
					  "Name it, as in etl.csv(delimiter => ';').");
	return found;
}

static Header *
header_create(int nfields)
{
	Header *header = palloc0(sizeof(Header));

	if (nfields > MAX_FILE_COLUMNS)
		ereport(ERROR, (errcode(ERRCODE_TOO_MANY_COLUMNS),
						errmsg("the file has %d columns, but the limit is %d", nfields,
							   MAX_FILE_COLUMNS)));
	header->names = shape_create();
	header->positions = palloc_array(int, nfields);
	header->nnamed = nfields;
	return header;
}

static void
add_name(Header *header, int position, const char *name)
{
	const char *shortened = name_shorten(name);
	int earlier = shape_find_exact(header->names, shortened);
	Column *column;

	if (earlier != NO_COLUMN)
		ereport(ERROR, (errcode(ERRCODE_DUPLICATE_COLUMN),
						errmsg("the header names column \"%s\" twice", text_for_message(name)),
						errdetail("It is in fields %d and %d.", header->positions[earlier] + 1,
								  position + 1),
						errhint("Rename one, or name the columns yourself and read the file with "
								"etl.csv(header => false, skip => 1).")));
	header->positions[header->names->ncolumns] = position;
	column = shape_add(header->names, shortened, TEXTOID, -1, DEFAULT_COLLATION_OID);
	if (shortened != name)
		column->comment = name;
}

/* Consume the header and the lines above it. */
static Header *
read_names(Search *search, const Candidate *line)
{
	Reader *reader = search->reader;
	Sample below = sample_rows(search, line, line->end);
	int64 lines_above = 0;
	Header *header;

	for (Lookahead place = search->first; place.bytes < line->start.bytes;
		 reader_peek_line(reader, &place))
		lines_above += !is_empty_line(search, place);
	reader_advance(reader, line->start);
	(void) reader_next(reader, &search->record, MAX_FIELDS);

	header = header_create(line->nfields > MAX_FIELDS ? line->nfields : line->nnamed);
	header->nfields = below.nfields;
	header->lines_above = lines_above;

	/* In a file typed as "a, b" throughout, the space belongs to the delimiter that was found. */
	if (search->format->ndialects > 1 && line->spaced && below.nspaced == below.nrows)
	{
		Dialect *spaced = palloc(sizeof(Dialect));

		*spaced = *line->dialect;
		spaced->spaced = true;
		reader->dialect = spaced;
	}
	for (int i = 0; i < line->nnamed; i++)
	{
		if (!field_is_blank(&search->record.fields[i]))
			add_name(header, i, field_name(search, i));
	}
	return header;
}

/* Without a header, the wanted columns name the fields in order, and the rest are numbered. */
static Header *
number_fields(Search *search, Candidate *line, const Shape *wanted, bool exactly)
{
	int nwanted = wanted ? wanted->ncolumns : 0;
	int nfields = line->nfields;
	Sample rows;
	Header *header;

	line->nnamed = line->nfields = nwanted;
	rows = sample_rows(search, line, line->start);
	if (!exactly && (nwanted == 0 || rows.nfitting * 2 <= rows.nrows))
		line->nnamed = rows.nfields = nfields;

	header = header_create(line->nnamed);
	header->nfields = rows.nfields;
	for (int i = 0; i < line->nnamed; i++)
		add_name(header, i, i < nwanted ? wanted->columns[i].name : psprintf("column%d", i + 1));
	return header;
}

/*
 * Leave the reader at the first row; NULL if the file holds no text.  "wanted"
 * may be NULL.  "exactly" says that a file without a header has just those
 * columns, whatever its first row looks like.
 */
Header *
header_read(Reader *reader, const Shape *wanted, bool exactly)
{
	Search search = {.reader = reader, .format = reader->format};
	Candidate line;

	search.record.fields = palloc_array(Field, MAX_FIELDS);
	if (!find_first_line(&search))
		return NULL;
	if (wanted != NULL && wanted->ncolumns == 0)
		wanted = NULL;
	if (search.format->header && wanted != NULL)
		line = find_by_names(&search, wanted);
	else
		line = find_by_layout(&search);

	reader->dialect = line.dialect;
	reader->origin->line = reader->cursor.line + line.start.lines;
	if (line.nfields == 0)
	{
		reader_advance(reader, line.start);
		(void) reader_next(reader, &search.record, MAX_FIELDS); /* raises the reason */
	}
	if (search.format->header)
		return read_names(&search, &line);
	return number_fields(&search, &line, wanted, exactly && wanted != NULL);
}
