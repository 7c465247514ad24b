/*
 * trial.c
 *		Finding the rows that cannot be stored, by trying to store them.
 *
 * Unique keys, foreign keys and triggers show their objections only once a row
 * has been written.  A run of rows is written in a subtransaction; if that
 * fails, it is taken apart from the front, so the outcome is that of inserting
 * the rows one at a time.  Runs get shorter as faults get more frequent.
 *
 * The server remembers every subtransaction that wrote and was kept, until the
 * transaction ends.  So frequent faults are foreseen where that is possible:
 * the good rows then share one subtransaction, and each bad one fails in its own.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "output/trial.h"

/* A subtransaction costs about as much as storing this many rows. */
#define SUBTRANSACTION_ROWS 8

/* Foreseeing costs a look into each index, which does not pay for rarer faults. */
#define FORESEEN_FAULT_RATE 0.02

typedef struct Try
{
	Trial *trial;
	int first;
	int count;
} Try;

static void
write_try(void *arg)
{
	const Try *try = arg;

	try->trial->write(try->trial, try->first, try->count);
}

/* Returns the number of rows rejected. */
static int
write_run(Trial *trial, int first, int count)
{
	int rejected = 0;

	while (count > 0)
	{
		Try try = {trial, first, count};
		Fault fault;
		int suspect;
		int front;
		int rejected_in_front;

		CHECK_FOR_INTERRUPTS();
		trial->suspect = NO_SUSPECT;
		if (attempt(trial->run, write_try, &try, &fault))
			break;

		suspect = count == 1 ? first : trial->suspect;
		front = suspect != NO_SUSPECT ? suspect - first : count / 2;
		rejected_in_front = write_run(trial, first, front);
		rejected += rejected_in_front;

		/* The suspect may have clashed only with a row that has now been rejected. */
		if (suspect != NO_SUSPECT && rejected_in_front == 0)
		{
			trial->reject(trial, suspect, &fault);
			rejected++;
			front++;
		}
		pfree(fault.reason);
		first += front;
		count -= front;
	}
	return rejected;
}

typedef struct Screening
{
	Trial *trial;
	int nrows;
	Fault *faults; /* for each row; no reason if it was written */
} Screening;

static void
write_screened(void *arg)
{
	Screening *screening = arg;
	Trial *trial = screening->trial;

	for (int row = 0; row < screening->nrows; row++)
	{
		Try try = {trial, row, 1};

		CHECK_FOR_INTERRUPTS();
		if (trial->foresees_fault(trial, row))
			(void) attempt(trial->run, write_try, &try, &screening->faults[row]);
		else
			write_try(&try);
	}
}

/* Returns the number of rows rejected, or -1 if a fault was not foreseen and nothing was done. */
static int
write_with_foresight(Trial *trial, int nrows)
{
	Screening screening = {trial, nrows, palloc0_array(Fault, nrows)};
	Fault unforeseen;
	bool is_written = attempt(trial->run, write_screened, &screening, &unforeseen);
	int rejected = 0;

	for (int row = 0; row < nrows; row++)
	{
		if (screening.faults[row].reason == NULL)
			continue;
		if (is_written)
			trial->reject(trial, row, &screening.faults[row]);
		pfree(screening.faults[row].reason);
		rejected++;
	}
	pfree(screening.faults);
	if (!is_written)
		pfree(unforeseen.reason);
	return is_written ? rejected : -1;
}

static void
learn(Trial *trial, int rows, int faults)
{
	/* Old faults fade, so that a bad patch does not slow the rest. */
	if (trial->rows_seen > 10000)
	{
		trial->rows_seen /= 2;
		trial->faults_seen /= 2;
	}
	trial->rows_seen += rows;
	trial->faults_seen += faults;
}

/* Returns the number of rows rejected. */
int
trial_write_rows(Trial *trial, int nrows)
{
	int rejected = -1;

	if (trial->foresees_fault != NULL &&
		trial->faults_seen > FORESEEN_FAULT_RATE * trial->rows_seen)
		rejected = write_with_foresight(trial, nrows);
	if (rejected >= 0)
	{
		learn(trial, nrows, rejected);
		return rejected;
	}

	rejected = 0;
	for (int first = 0, count; first < nrows; first += count)
	{
		int faults;

		/* This length balances the subtransactions against the rows written twice. */
		count = nrows - first;
		if (trial->faults_seen > 0)
			count =
				Min(count, 1 + sqrt(SUBTRANSACTION_ROWS * trial->rows_seen / trial->faults_seen));
		faults = write_run(trial, first, count);
		learn(trial, count, faults);
		rejected += faults;
	}
	return rejected;
}
