<?php
// Receives waggle's webhooks in any format. Needs PHP 8.1.
//
//   WEBHOOK_SECRET=… php -S 127.0.0.1:9000 receiver.php

// Your work goes here. If it throws, the delivery comes again.
function handle(string $event, array $data): void
{
    error_log("received $event " . json_encode($data, JSON_UNESCAPED_UNICODE));
}

function answer(int $status, string $text): never
{
    http_response_code($status);
    header('Content-Type: text/plain');
    exit($text);
}

// Checks the bytes as they arrived: JSON that was decoded and encoded again has another signature.
function signed_format(string $body, string $secret): ?string
{
    if ($signature = $_SERVER['HTTP_MS_SIGNATURE'] ?? '') {
        return hash_equals('sha256=' . hash_hmac('sha256', $body, $secret), strtolower($signature)) ? 'billbee' : null;
    }
    if (preg_match('/^t=(\d+),v1=(\w+)$/', $_SERVER['HTTP_X_BPNEXT_NET_SIGNATURE'] ?? '', $parts)) {
        $valid = hash_equals(hash_hmac('sha256', "$parts[1].$body", $secret), $parts[2]);
        return $valid && abs(time() - (int) $parts[1]) < 300 ? 'bpnext' : null;
    }
    if (!str_starts_with($secret, 'whsec_') || !$key = base64_decode(substr($secret, 6), true)) {
        return null;
    }
    [$id, $time] = [$_SERVER['HTTP_WEBHOOK_ID'] ?? '', $_SERVER['HTTP_WEBHOOK_TIMESTAMP'] ?? ''];
    $expected = 'v1,' . base64_encode(hash_hmac('sha256', "$id.$time.$body", $key, true));
    $valid = array_filter(explode(' ', $_SERVER['HTTP_WEBHOOK_SIGNATURE'] ?? ''), fn ($one) => hash_equals($expected, $one));
    return $valid && abs(time() - (int) $time) < 300 ? 'standard' : null;
}

// The handshake needs no secret: start without it, register, and start again with the one that you get.
if ($_SERVER['REQUEST_METHOD'] === 'GET') {
    answer(200, (string) filter_input(INPUT_GET, 'echo'));
}
$secret = getenv('WEBHOOK_SECRET') ?: answer(503, 'set WEBHOOK_SECRET');
http_response_code(500); // PHP would answer 200 to an error that it displays.

$body = file_get_contents('php://input');
$format = signed_format($body, $secret) ?? answer(401, 'wrong signature');
$message = json_decode($body, true, flags: JSON_BIGINT_AS_STRING | JSON_THROW_ON_ERROR);
[$id, $events] = match ($format) {
    'billbee' => [$message['Id'], array_map(fn ($one) => [$one['Action'], $one], $message['Notifications'])],
    'bpnext' => [$message['id'], [[$message['event'], $message['data']]]],
    'standard' => [$_SERVER['HTTP_WEBHOOK_ID'], [[$message['type'], $message['data']]]],
};

// A repeat has the same id. With a database, insert the id under a unique key
// in the transaction that does the work, instead of keeping these files.
$mark = fopen(sys_get_temp_dir() . '/webhook-' . hash('sha256', $id), 'c+');
flock($mark, LOCK_EX);
if (fread($mark, 1) !== '') {
    answer(200, 'repeat');
}
foreach ($events as [$event, $data]) {
    handle($event, $data);
}
fwrite($mark, 'done');
answer(200, 'ok');
