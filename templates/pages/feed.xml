<?xml version="1.0" encoding="utf-8"?>
{% set commits = overview.history.commits %}
{% set feed_id = "urn:kerneltrend:" ~ addresses.kernel_id(overview.trends.forge or "", title) %}
<feed xmlns="http://www.w3.org/2005/Atom">
  <id>{{ feed_id }}</id>
  <title>{{ title }}: regressions</title>
  <author><name>kerneltrend</name></author>
  <link href="index.html"/>
  <updated>{{ commits | map(attribute="date") | select | max | default(none) | iso }}</updated>
  {% for finding in announced %}
    {% set lead = finding.lead %}
    {% set commit = commits[finding.position] %}
    <entry>
      <id>{{ feed_id }}:{{ finding.id }}</id>
      <title>{{ lead.series.case[:2] | join("/") if lead.series.case.kernel else wording.subject(lead) }}: {{ wording.effect(lead) }} {{ "since" if lead.status else "at" }} {{ addresses.short_commit(commit.hash) }}{% if lead.state != "open" %} ({{ lead.state }}){% endif %}{% if lead.cause != "code" and not lead.status %} (cause: {{ lead.cause }}){% endif %}</title>
      <link href="{{ addresses.finding_page(finding.id) }}"/>
      <updated>{{ commit.date | iso }}</updated>
      <summary>{% if commit.subject and lead.cause != "machine" and lead.kind != "drift" %}{{ commit.subject }}: {% endif %}{{ wording.subject(lead) }}{% if wording.others(finding) %}, and {{ wording.others(finding) }}{% endif %}. {{ wording.remarks(finding, overview.history) | join("; ") }}</summary>
    </entry>
  {% endfor %}
</feed>
