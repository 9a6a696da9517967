#include "support/unit.h"

#include "platform/python/record.h"
#include "platform/python/steady.h"

#define FRAME(code, offset) ((struct python_item){ PYTHON_ITEM_FRAME, 0, offset, code })

static void a_late_record_keeps_only_what_did_not_change(void **state)
{
	const struct python_item before[] = { FRAME(3, 6), FRAME(2, 4), FRAME(1, 2) };
	struct python_item late[] = { FRAME(3, 6), FRAME(2, 40), FRAME(1, 2) };
	struct python_steady steady = { 0 };

	(void)state;
	python_steady_remember(&steady, (const char *)before, sizeof(before));
	python_steady_blank_changes(&steady, (char *)late, sizeof(late));
	assert_int_equal(late[0].id, 0); /* the same function, but called from another line */
	assert_true(late[1].id == 2 && late[1].value < 0);
	assert_true(late[2].id == 1 && late[2].value == 2);
	python_steady_clear(&steady);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_late_record_keeps_only_what_did_not_change),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
