-- Files as people really save them, and files that are broken.
\set ECHO none
\getenv root PG_ABS_SRCDIR
\i :root/test/lib/files.sql
\set ECHO all

\set columns '''id int, name text, amount numeric'''
SELECT read_text(E'id,name,amount\n1,Ann,12.50\n2,Bo,7\n', :columns);
CREATE TABLE clean AS TABLE got;

-- Each spelling gives the clean file's rows.
CREATE FUNCTION is_clean(content text, columns text, format etl.format = etl.csv()) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    lines text[] := ARRAY(SELECT read_text(content, columns, format));
BEGIN
    IF trim_array(lines, 1) = ARRAY(SELECT row_to_json(clean)::text FROM clean) THEN
        RETURN 'same; ' || lines[cardinality(lines)];
    END IF;
    RETURN 'DIFFERS: ' || lines::text;
END $$;
SELECT spelling, is_clean(content, :columns) FROM (VALUES
    ('BOM', E'\uFEFFid,name,amount\n1,Ann,12.50\n2,Bo,7\n'),
    ('BOM and quotes', E'\uFEFF"id","name","amount"\n"1","Ann","12.50"\n"2","Bo","7"\n'),
    ('CRLF', E'id,name,amount\r\n1,Ann,12.50\r\n2,Bo,7\r\n'),
    ('CR', E'id,name,amount\r1,Ann,12.50\r2,Bo,7\r'),
    ('mixed ends', E'id,name,amount\r\n1,Ann,12.50\r2,Bo,7\n'),
    ('no last newline', E'id,name,amount\n1,Ann,12.50\n2,Bo,"7"'),
    ('blank lines', E'\n\nid,name,amount\n\n1,Ann,12.50\n  \n2,Bo,7\n\n\n'),
    ('empty rows', E',,\nid,name,amount\n,,\n1,Ann,12.50\n2,Bo,7\n,,,,\n'),
    ('titles', E'Sales, by name\n"unclosed\nname,,\n\nid,name,amount\n1,Ann,12.50\n2,Bo,7\n'),
    ('sep line', E'sep=;\nid;name;amount\n1;Ann;12.50\n2;Bo;7\n'),
    ('tabs', E'id\tname\tamount\n1\tAnn\t12.50\n2\tBo\t7\n'),
    ('bars', E'id|name|amount\n1|Ann|12.50\n2|Bo|7\n'),
    ('case and padding', E' ID , "Name" ,AMOUNT\n 1 ,Ann, 12.50\n2, "Bo" ,7 \n'),
    ('space after commas', E'id, name, amount\n1, Ann, 12.50\n2, "Bo", 7\n'),
    ('order', E'amount,id,name\n12.50,1,Ann\n7,2,Bo\n'),
    ('trailing delimiter', E'id,name,amount,\n1,Ann,12.50,\n2,Bo,7,\n'),
    ('on the rows only', E'id,name,amount\n1,Ann,12.50,\n2,Bo,7,\n'),
    ('on the header only', E'id,name,amount,\n1,Ann,12.50\n2,Bo,7\n'),
    ('spacer columns', E',id,name,,amount\n,1,Ann,,12.50\n,2,Bo,,7\n')) v (spelling, content);

SELECT spelling, is_clean(content, :columns, format) FROM (VALUES
    ('decimal comma', E'\uFEFFid;name;amount\n1;Ann;12,50\n2;Bo;7\n', etl.csv(decimal_mark => ',')),
    ('footer', E'id,name,amount\n1,Ann,12.50\n2,Bo,7\nTotal: "19.50\n,,\n\n', etl.csv(skip_footer => 1)),
    ('blank in footer', E'id,name,amount\r\n1,Ann,12.50\r\n2,Bo,7\r\n\r\nEnd', etl.csv(skip_footer => 2)),
    ('skip', E'id,name,amount\n\nid,name,amount\n1,Ann,12.50\n2,Bo,7\n', etl.csv(skip => 2)),
    ('no header', E';;\n1;Ann;12.50\n2;Bo;7\n', etl.csv(header => false)),
    ('no header, trailing', E'1,Ann,12.50,\n2,Bo,7,\n', etl.csv(header => false)),
    ('long delimiter', E'id||name||amount\n1||Ann||12.50\n2||Bo||7\n', etl.csv('||')),
    ('section sign', E'id§name§amount\n1§Ann§12.50\n2§Bo§7\n', etl.csv('§')),
    ('backslash t', E'id\tname\tamount\n1\tAnn\t12.50\n2\tBo\t7\n', etl.csv('\t')),
    ('apostrophes', E'id,name,amount\n1,''Ann'',12.50\n2,Bo,7\n', etl.csv(quote => '''')),
    ('fixed', E'Title\nid name amount\n  1Ann   12.50\n\n2  Bo   7', etl.fixed_width('{3,5,6}')),
    ('fixed, no header', E'1Ann12.50\r\n2Bo 7\r\n', etl.fixed_width('{1,3,5}', header => false))
    ) v (spelling, content, format);

-- What COPY gets wrong without a word.
SELECT read_text(E'id,item\n1,5" pipe\n2,6" pipe\n3,x\n');
SELECT read_text(E'item\na\n\\.\nb\n');

-- Quotes, and the line at which a row begins.
SELECT read(etl.step_files(file(E'a,b\r\n"x\r\ny","say ""hi"", twice"\r\n"",\r\n z ,""""\r\n'),
                           line_column => 'line'));
SELECT read_text(E'a,b\n"x,y"\n', format => etl.csv(quote => ''));

-- A space is data unless it follows every delimiter, and no delimiter was given.
SELECT read_text(E'a, b\n1, x\n2,y\n');
SELECT read_text(E'a, b\n1, x\n', format => etl.csv(','));

-- Widths count characters.  A short line is padded, and a long one is ragged.
SELECT read_text(E'名前 n\n山田 1\n李\n佐藤 23\n', format => etl.fixed_width('{3,1}'), rejects => true);

-- In a file of one column, a blank line could be a row, so it is counted.
SELECT read_text(E'v\n1,5\n\n2\n', 'v numeric', etl.csv(decimal_mark => ','));

-- With no columns known, only a layout that reads in one way is taken.
SELECT read_text(E'a;b\n1,5;2\n');
SELECT read_text(E'name;net, in euros\nAnn;1\n');
SELECT read_text(E'a;b,c\n1;2,3\n');
SELECT read_text(E'Sales\na,b\n1,2\n');
SELECT read_text(E'Sales,,\na,b,c\n1,2,3\n');
SELECT read_text(E'Sales, 2026\na,b,c\n1,2,3\n', rejects => true);
SELECT read_text(E'Sales\na,b\n1,2\n', format => etl.csv(skip => 1));
SELECT read_text(E'1,2\n3,4\n', format => etl.csv(header => false));

-- A row is not mistaken for the header because a value is a column's name, nor is a title.
SELECT read(etl.step_files(file(E'nr,label\n1,x\n2,name\n3,y\n'), columns => 'id, name',
                           unmatched => 'skip', missing => 'null'));
SELECT read_text(E'Name\nid;name\n1;Ann\n', 'name text');
SELECT read_text(E'x,y\n1,2\n', :columns);

-- Broken rows.
SELECT read_text(E'id,name,amount\n1,Ann,1\n2,Bo\n', :columns);
SELECT read_text(E'id,name,note\n1,Ann,x\n2,Smith, John,\n');
SELECT read_text(E'id,name,amount\n1,"5" pipe,1\n', :columns);
SELECT read_text(E',id\n0,1\n', 'id int');
SELECT read(etl.step_files(file(E',id\n0,1\n'), unmatched => 'skip'));
SELECT read_text(E'id,name,amount\n1,Ann,1\n2,Bo\n3,C,3,4\n4,"D"d,4\nx,"",\n6,F,6\n', :columns, rejects => true);

-- Broken files, which no reject can mend.
SELECT read_text(E'id,name\n1,"Ann\n2,Bo\n', rejects => true);
SELECT read_text(E'id,name\n1,"Ann\n2,"Bo"\n3,Cy\n', rejects => true);
SELECT read_text(E'"id,name\n1,Ann\n');
SELECT read_text(E'id,name, id\n1,2,3\n');

-- Names that differ only in case are two columns, and long ones are shortened.
SELECT read_text(E'ID,id\n1,2\n', 'id int, "ID" int');
SELECT read_text(repeat('x', 70) || '1,' || repeat('x', 70) || E'2\n1,2\n');
SELECT col_description('got'::regclass, 2);
SELECT read_text(E'"a""); DROP TABLE clean; --",订单\n1,2\n');

-- Empty files.
SELECT read_text(E'id,name\n');
SELECT read_text('', :columns);
SELECT read_text(E'\n\n');

-- In a file typed with spaces, a quoted field need not have one.
SELECT read_text(E'id, name\n1, Ann\n2,"Bo, Jr"\n');

-- Encodings.
SELECT read(etl.step_files(put_bytes('f.csv', convert_to(E'n\n€é\n', 'WIN1252')), etl.csv(encoding => 'win1252')));
SELECT read(etl.step_files(put_bytes('f.csv', convert_to(E'名\n表\\\n', 'SJIS')), etl.csv(encoding => 'SJIS')));
SELECT read(etl.step_files(put_bytes('f.csv', convert_to(E'名\n订单\n', 'GBK')), etl.csv(encoding => 'GBK')));
SELECT encoding, read(etl.step_files(put_bytes('f.csv', content), etl.csv(encoding => encoding)))
FROM (VALUES ('UTF16', '\xfffe6e000a003dd800de'::bytea), ('utf-16', '\xfeff006e000ad83dde00'),
             ('UTF-16LE', '\xfffe6e000a00e900'), ('UTF-16BE', '\x006e000a00e9')) v (encoding, content);
SELECT read(etl.step_files(put_bytes('f.csv', convert_to(E'n\na\r\nbé\n', 'LATIN1'))), rejects => true);
SELECT read(etl.step_files(put_bytes('f.csv', '\x6e0a61e282')));
SELECT read(etl.step_files(put_bytes('f.csv', '\x6e000a006100'), etl.csv(encoding => 'LATIN1')));
SELECT read(etl.step_files(put_bytes('f.csv', '\xfffe6e000a0061'), etl.csv(encoding => 'UTF16')));
SELECT read_text(E'n\n1\n', format => etl.csv(encoding => 'UTF-8//IGNORE'));

-- gzip: whole, in two members, cut off, damaged, and without a single byte.
SELECT length(put('a', E'n\n1\n') || put('b', E'2\n')) > 0;
CALL shell('gzip -n a b && cat a.gz b.gz > two.gz && head -c 20 a.gz > cut.gz && : > none.gz');
SELECT read(etl.step_files(at(name))) FROM unnest('{a.gz,two.gz,cut.gz,none.gz}'::text[]) name;
SELECT read(etl.step_files(put_bytes('damaged.gz', set_byte(pg_read_binary_file(at('a.gz')), 17, 0))));

-- Limits.
SELECT read_text(string_agg('c' || i, ',')) FROM generate_series(1, 1601) i;
SELECT read_text(string_agg('c' || i, ',')) FROM generate_series(1, 100000) i;
CALL shell('(echo n; head -c 70000000 /dev/zero | tr "\0" x) | gzip -1 > long.gz');
SELECT read(etl.step_files(at('long.gz')));
CALL shell('(echo n; echo \"; head -c 70000000 /dev/zero | tr "\0" "\n") | gzip -1 > open.gz');
SELECT read(etl.step_files(at('open.gz'), etl.csv(',')));

-- Options that make no sense.
SELECT read_text('a', format => format) FROM unnest(ARRAY[
    etl.csv(''), etl.csv('"'), etl.csv(quote => 'ab'), etl.csv(skip => -1), etl.csv(decimal_mark => ';'),
    etl.csv(date_format => '%d/%m/%Y'), etl.csv(date_format => 'DD/MM/YYYY HH:MI'),
    etl.fixed_width('{}'), etl.fixed_width('{1,0}'), etl.fixed_width('{1,NULL}'),
    '{"delimeter": ";"}'::etl.format]) format;

CALL remove_folder();
