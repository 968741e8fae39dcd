<?xml version='1.0' encoding='utf-8'?>
<testsuites name="20270104-f5320c93">
  <testsuite failures="0" errors="0" skipped="2" name="Model review" tests="3" timestamp="2027-01-04T11:11:45">
    <testcase classname="new.cases" name="auroc &gt;= 0.8">
      <system-out>Its AUROC is 0.987. This must be at least 0.8. That is met, although the cases come from too few clusters, which the config accepts.</system-out>
    </testcase>
    <testcase classname="new.cases" name="recall &gt;= 0.99">
      <skipped message="Fail (excepted). It catches 525 of 554 positive cases (94.8%). This must be at least 99%. Even allowing for chance, the true figure is at most 96.7%. “Head of risk” approved an exception until 31 March 2099. Its milder limit, at least 60%, is met. Its reason: Retraining is under way.">Fail (excepted). It catches 525 of 554 positive cases (94.8%). This must be at least 99%. Even allowing for chance, the true figure is at most 96.7%. “Head of risk” approved an exception until 31 March 2099. Its milder limit, at least 60%, is met. Its reason: Retraining is under way.</skipped>
      <system-out>Fail (excepted). It catches 525 of 554 positive cases (94.8%). This must be at least 99%. Even allowing for chance, the true figure is at most 96.7%. “Head of risk” approved an exception until 31 March 2099. Its milder limit, at least 60%, is met. Its reason: Retraining is under way.</system-out>
    </testcase>
    <testcase classname="new" name="doubt few-clusters">
      <skipped message="The dataset “cases” has only 6 clusters, too few for reliable intervals. This doubt (few-clusters) is accepted. The reason: These are all our sites.">The dataset “cases” has only 6 clusters, too few for reliable intervals. This doubt (few-clusters) is accepted. The reason: These are all our sites.</skipped>
      <system-out>The dataset “cases” has only 6 clusters, too few for reliable intervals. This doubt (few-clusters) is accepted. The reason: These are all our sites.</system-out>
    </testcase>
  </testsuite>
</testsuites>
