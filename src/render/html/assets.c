/* The page's style sheets and scripts, which the build embeds. */
#include "base/memory.h"
#include "render/html/html.h"

extern const char embedded_theme_css[], embedded_page_css[], embedded_table_css[],
	embedded_chart_css[], embedded_flame_css[], embedded_timeline_css[], embedded_code_css[];
extern const char embedded_common_js[], embedded_page_js[], embedded_table_js[], embedded_tip_js[],
	embedded_chart_js[], embedded_flame_js[], embedded_timeline_js[], embedded_code_js[];

static void write_all(FILE *out, const char *tag, const char *const *texts, size_t count)
{
	fprintf(out, "<%s>\n", tag);
	for (size_t i = 0; i < count; i++)
		fputs(texts[i], out);
	fprintf(out, "</%s>", tag);
}

void html_styles(FILE *out)
{
	static const char *const sheets[] = {
		embedded_theme_css, embedded_page_css,	   embedded_table_css, embedded_chart_css,
		embedded_flame_css, embedded_timeline_css, embedded_code_css,
	};

	write_all(out, "style", sheets, ARRAY_LENGTH(sheets));
}

/* They share one scope, and each may use what those before it define. */
void html_scripts(FILE *out)
{
	static const char *const scripts[] = {
		embedded_common_js, embedded_page_js, embedded_table_js, embedded_tip_js,
		embedded_chart_js,  embedded_code_js, embedded_flame_js, embedded_timeline_js,
	};

	write_all(out, "script", scripts, ARRAY_LENGTH(scripts));
}
