/* cmx-report run 20270104-f5320c93, verdict: pass */
CASE
  WHEN ABS(
    CASE
      WHEN CAST("new" AS TEXT) = 'new'
      THEN -9223372036854775808 /* An overflow here means that a column is not in the table. */
      ELSE 0
    END
  ) > 0
  THEN NULL
  WHEN "new" IS NULL OR NOT "new" < CAST(3e+38 AS FLOAT)
  THEN NULL
  WHEN 1e0 * "new" >= 0.5
  THEN '1'
  ELSE '0'
END
